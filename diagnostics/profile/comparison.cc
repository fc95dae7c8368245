#include "diagnostics/profile/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/float_mode.h"

namespace tutti::core {
namespace {

constexpr int kMinSamples = 4;
constexpr int kMaxCallsInSample = 32;

}  // namespace

// What is kept for a context.
struct ComparisonLog {
  Turns::Track track;
  std::map<CallKind, std::shared_ptr<Comparison::Sample>> samples;
};

Comparison::Sample::~Sample() {
  row_->ticks[timing_] += ticks_;
  Side& side = row_->sides[native() ? 1 : 0];
  if (side.samples++ == 0) return;
  const double mean = static_cast<double>(ticks_) / calls_;
  side.sum += mean;
  side.sum_of_squares += mean * mean;
}

Comparison::Comparison(Engine& engine, std::string native_mpi, bool several_threads)
    : engine_(engine),
      publisher_(engine, std::move(native_mpi)),
      turns_(engine.world().size(), publisher_.HoldsOnAnyRank(several_threads)) {
  publisher_.WriteNowAndThen([this] { return SoFar(); });
  engine.ReportAtEnd([this] { Finish(); });
}

std::shared_ptr<Comparison::Sample> Comparison::Assign(CollectiveContext& context, const Call& call,
                                                       CallForm form) {
  const CallSize size = Measure(call, context.team().size());
  // Some ranks may leave out an empty call, so it must not count.
  if (size.length == 0 && IsSelectedBySize(call.collective)) return nullptr;
  const CallKind kind = CallKind::Of(call.collective, form, size.selected, context.team().shape());
  if (context.comparison == nullptr) context.comparison = std::make_shared<ComparisonLog>();
  auto& [track, samples] = *context.comparison;
  turns_.Place(track, kind);

  const bool in_turn = track.stretch.native() == turns_.current().native();
  const Timing timing = !turns_.timing() ? kUntimed : in_turn ? kInTurn : kOutOfTurn;
  std::shared_ptr<Sample>& sample = samples[kind];
  if (sample == nullptr || sample->calls_ == kMaxCallsInSample || sample->timing_ != timing ||
      sample->stretch_.number() != track.stretch.number()) {
    std::shared_ptr<Row>& row = rows_[kind];
    if (row == nullptr) row = std::make_shared<Row>();
    sample = std::make_shared<Sample>(row, track.stretch, timing);
  }
  ++sample->calls_;
  ++sample->row_->sides[sample->native() ? 1 : 0].calls;
  sample->row_->bytes +=
      static_cast<double>(IsSelectedBySize(call.collective) ? size.selected : size.length);
  return sample;
}

Profile Comparison::SoFar() const {
  Profile profile = publisher_.EmptyProfile();
  profile.compares = true;
  profile.run_seconds = rate_.seconds();
  const double tick = rate_.seconds_per_tick();
  profile.stretches = {turns_.reached(), turns_.Pairs(tick)};
  for (const auto& [kind, row] : rows_) {
    profile.stretches.in_turn_seconds += tick * static_cast<double>(row->ticks[kInTurn]);
    profile.stretches.out_of_turn_seconds += tick * static_cast<double>(row->ticks[kOutOfTurn]);
    const bool enough = std::ranges::min(row->sides, {}, &Side::samples).samples > kMinSamples;
    const auto summary = [&](const Side& side) -> ComparedSide {
      if (!enough) return {side.calls};
      const double samples = side.samples - 1;
      const double mean = side.sum / samples;
      const double variance = std::max(side.sum_of_squares - mean * side.sum, 0.0) / (samples - 1);
      return {side.calls, tick * mean, tick * std::sqrt(variance / samples)};
    };
    profile.comparison[kind] = {1, enough ? 1 : 0, row->bytes, summary(row->sides[0]),
                                summary(row->sides[1])};
  }
  return profile;
}

void Comparison::Finish() {
  const auto no_traps = ScopedFloatMode::NoTraps();
  for (CollectiveContext& context : engine_.collectives().contexts()) context.comparison.reset();
  publisher_.Publish(SoFar());
}

}  // namespace tutti::core
