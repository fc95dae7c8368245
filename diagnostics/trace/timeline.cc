#include "diagnostics/trace/timeline.h"

#include <utility>

#include "absl/strings/str_format.h"
#include "base/error.h"
#include "diagnostics/report/json_string.h"
#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

constexpr char kOperation[] = "operation";
constexpr char kFragment[] = "fragment";

// A moment that all hosts know by their wall clocks, and recent enough that a double holds the
// time since then to the nanosecond.
Instant CommonEpoch() {
  constexpr std::chrono::days kPeriod(30);
  return Clock::now() - std::chrono::system_clock::now().time_since_epoch() % kPeriod;
}

}  // namespace

Timeline::Timeline(Engine& engine, TraceFile file)
    : engine_(engine), file_(std::move(file)), epoch_(CommonEpoch()) {
  engine_.collectives().SetTracer(this);
  engine_.scheduler().AddPeriodicTask(*this);
}

Timeline::~Timeline() {
  engine_.scheduler().RemovePeriodicTask(*this);
  engine_.collectives().SetTracer(nullptr);
  file_.Flush();
}

void Timeline::OnStart(const Descriptor& descriptor) {
  Add(kBegin, kOperation, &descriptor, descriptor.call().name,
      absl::StrFormat(R"("call":%s,"arguments":%s,"algorithm":"%s","hierarchy":"%s")",
                      JsonString(TitleOf(descriptor)), JsonString(ArgumentsOf(descriptor)),
                      descriptor.choice().algorithm->name, NameOf(descriptor.choice().hierarchy)));
}

void Timeline::OnEnd(const Descriptor& descriptor) {
  const absl::Status& status = descriptor.status();
  Add(kEnd, kOperation, &descriptor, descriptor.call().name,
      status.ok() ? "" : R"("error":)" + JsonString(MessageOf(status)));
  if (!status.ok()) file_.Flush();  // The program is likely to end now.
}

void Timeline::OnLevel(const Fragment& fragment) {
  const auto [level, is_first] = open_levels_.try_emplace(&fragment);
  if (is_first) {
    const Piece& piece = fragment.piece();
    Add(kBegin, kFragment, &fragment, kFragment,
        absl::StrFormat(R"("call":%s,"index":%d,"offset":%d,"bytes":%d)",
                        JsonString(TitleOf(fragment.descriptor())), piece.index, piece.offset,
                        piece.bytes));
  } else {
    Add(kEnd, kFragment, &fragment, NameOf(level->second));
  }
  level->second = fragment.scope();
  Add(kBegin, kFragment, &fragment, NameOf(level->second));
}

void Timeline::OnEnd(const Fragment& fragment) {
  const auto level = open_levels_.extract(&fragment);
  if (level.empty()) return;  // It had no business with any peer.
  Add(kEnd, kFragment, &fragment, NameOf(level.mapped()));
  Add(kEnd, kFragment, &fragment, kFragment);
}

void Timeline::Add(Phase phase, const char* category, const void* track, const char* name,
                   const std::string& details) {
  const int64_t nanoseconds = std::chrono::nanoseconds(Clock::now() - epoch_).count();
  file_.Add(absl::StrFormat(
      R"({"ph":"%c","cat":"%s","name":"%s","pid":%d,"tid":0,"id2":{"local":"%p"},"ts":%d.%03d,)"
      R"("args":{%s}})",
      static_cast<char>(phase), category, name, engine_.messenger().rank(), track,
      nanoseconds / 1000, nanoseconds % 1000, details));
}

}  // namespace tutti::core
