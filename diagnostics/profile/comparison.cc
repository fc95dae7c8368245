#include "diagnostics/profile/comparison.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/float_mode.h"

namespace tutti::core {
namespace {

constexpr int kMinSamples = 4;

// Short at first, so that rare calls get samples too. Later ones are long enough for a library to
// find its data in the caches.
int LengthOfStretch(uint64_t number) { return 1 << std::min<uint64_t>(number / 16, 5); }

// The Thue-Morse order, ABBA BAAB, has no period that a program's loop could fall in step with.
bool IsNativeTurn(uint64_t number, const CollectiveContext& context) {
  return (std::popcount(number) + context.id()) % 2 != 0;
}

}  // namespace

Comparison::Stretch::~Stretch() {
  Side& side = row_->sides[native_ ? 1 : 0];
  if (side.stretches++ == 0) return;
  const double mean = static_cast<double>(ticks_) / calls_;
  side.sum += mean;
  side.sum_of_squares += mean * mean;
}

Comparison::Comparison(Engine& engine) : engine_(engine), publisher_(engine) {
  engine.ReportAtEnd([this] { Finish(); });
}

std::shared_ptr<Comparison::Stretch> Comparison::Assign(CollectiveContext& context,
                                                        const Call& call, CallForm form) {
  const CallSize size = Measure(call, context.team().size());
  const CallKind kind = CallKind::Of(call.collective, form, size.selected, context.team().shape());
  if (context.profile == nullptr) context.profile = std::make_shared<Turns>();
  auto& [number, stretch] = (*static_cast<Turns*>(context.profile.get()))[kind];
  if (stretch == nullptr || stretch->calls_ == LengthOfStretch(number)) {
    number += stretch != nullptr ? 1 : 0;
    std::shared_ptr<Row>& row = rows_[kind];
    if (row == nullptr) row = std::make_shared<Row>();
    stretch = std::make_shared<Stretch>(row, IsNativeTurn(number, context));
  }
  ++stretch->calls_;
  ++stretch->row_->sides[stretch->native() ? 1 : 0].calls;
  stretch->row_->bytes +=
      static_cast<double>(IsSelectedBySize(call.collective) ? size.selected : size.length);
  return stretch;
}

void Comparison::Finish() {
  const auto no_traps = ScopedFloatMode::NoTraps();
  for (CollectiveContext& context : engine_.collectives().contexts()) context.profile.reset();
  Profile profile = publisher_.EmptyProfile();
  profile.compares = true;
  profile.run_seconds = rate_.seconds();
  const double tick = rate_.seconds_per_tick();
  for (const auto& [kind, row] : rows_) {
    const bool enough = std::ranges::min(row->sides, {}, &Side::stretches).stretches > kMinSamples;
    const auto summary = [&](const Side& side) -> ComparedSide {
      if (!enough) return {side.calls};
      const double samples = side.stretches - 1;
      const double mean = side.sum / samples;
      const double variance = std::max(side.sum_of_squares - mean * side.sum, 0.0) / (samples - 1);
      return {side.calls, tick * mean, tick * std::sqrt(variance / samples)};
    };
    profile.comparison[kind] = {1, enough ? 1 : 0, row->bytes, summary(row->sides[0]),
                                summary(row->sides[1])};
  }
  publisher_.Publish(std::move(profile));
}

}  // namespace tutti::core
