#include "diagnostics/watchdog/watchdog.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/ranges.h"
#include "diagnostics/watchdog/awaited.h"
#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// Each tick takes in what peers have sent, so a patient watchdog ticks seldom.
constexpr Duration kMaxInterval = 2s;
constexpr int kTicksPerLimit = 100;
// An idle rank runs its periodic tasks four times a second, and a first message to it takes several
// turns.
constexpr Duration kMinPatience = 3s;
constexpr int kTicksOfPatience = 5;
constexpr Duration kMinGathering = 400ms;

// 0, 1, 2, 4, 8 and so on; and after those, every rank in turn.
int InvestigatorFor(int attempt, int ranks) {
  const int doublings = std::bit_width(static_cast<unsigned>(ranks - 1));
  return attempt <= doublings ? (1 << attempt) / 2 : (attempt - doublings) % ranks;
}

uint32_t MillisecondsOf(Duration time) {
  return static_cast<uint32_t>(std::min<int64_t>(time / 1ms, UINT32_MAX));
}

ControlMessage AlarmAbout(const Descriptor& collective, Duration waited) {
  return {.kind = ControlMessage::Kind::kAlarm,
          .context = collective.context().id(),
          .sequence = collective.sequence(),
          .waited_milliseconds = MillisecondsOf(waited),
          .call = TitleOf(collective) + AtSite(collective.call().site),
          .ranks = Rising(collective.team().world_ranks().ToVector())};
}

// The oldest pending collective that `wanted` accepts, or null.
template <class Predicate>
const Descriptor* FindCollective(const Scheduler& scheduler, const Predicate& wanted) {
  for (const ScheduledRequest& request : scheduler.pending()) {
    const Descriptor* collective = AsCollective(request);
    if (collective != nullptr && wanted(*collective)) return collective;
  }
  return nullptr;
}

const Descriptor* OldestCollective(const Scheduler& scheduler) {
  return FindCollective(scheduler, [](const Descriptor& call) { return !call.context().internal; });
}

std::string OldestWait(Engine& engine, Instant now) {
  if (const Descriptor* collective = OldestCollective(engine.scheduler()))
    return TitleOf(*collective);
  for (const ScheduledRequest& request : engine.scheduler().pending()) {
    if (AsCollective(request) == nullptr)
      return absl::StrCat("a ", TitleOf(request), " (", ArgumentsOf(request), ")");
  }
  const std::vector<NativeCall> calls = engine.LastingNativeCalls(now);
  return calls.empty() ? "" : TitleOf(calls.front());
}

// A pending collective raises an alarm of its own. A call on a communicator that Tutti does not
// serve may be waiting for another job, and one among concurrent threads for another thread.
std::optional<NativeCall> StuckNativeCall(Engine& engine, Instant now, Duration limit) {
  for (const NativeCall& call : engine.LastingNativeCalls(now)) {
    const bool leaves_job = call.context == nullptr && (call.from || call.to);
    if (call.age >= limit && !leaves_job && !call.concurrent &&
        OldestCollective(engine.scheduler()) == nullptr)
      return call;
  }
  return std::nullopt;
}

ControlMessage AnswerAboutNative(const ControlMessage& question,
                                 const std::optional<NativeCall>& stuck) {
  ControlMessage answer{.kind = ControlMessage::Kind::kAnswer,
                        .context = kNativeContext,
                        .sequence = question.sequence};
  if (!stuck) return answer;
  answer.call_status = CallStatus::kWaiting;
  answer.call = TitleOf(*stuck);

  if (const std::optional<int> peer = AwaitedBy(*stuck)) answer.ranks.assign(1, *peer);
  return answer;
}

ControlMessage AnswerTo(const ControlMessage& question, Engine& engine, Instant now) {
  ControlMessage answer{.kind = ControlMessage::Kind::kAnswer,
                        .context = question.context,
                        .sequence = question.sequence,
                        .call_status = CallStatus::kNoCommunicator};
  const Descriptor* waiting = FindCollective(engine.scheduler(), [&](const Descriptor& call) {
    return call.context().id() == question.context && call.sequence() == question.sequence;
  });
  if (waiting != nullptr) {
    answer.call_status = CallStatus::kWaiting;
    answer.call = absl::StrCat(waiting->call().name, "(", ArgumentsOf(*waiting), ")");
    answer.ranks = AwaitedBy(*waiting);
    return answer;
  }
  for (const CollectiveContext& context : engine.collectives().contexts()) {
    if (context.id() != question.context) continue;
    answer.call_status =
        context.sequence > question.sequence ? CallStatus::kDone : CallStatus::kBehind;
    answer.call = LastCallOn(context);
  }
  answer.other_wait = OldestWait(engine, now);
  return answer;
}

}  // namespace

Watchdog::Watchdog(Engine& engine, Duration limit, std::string_view name)
    : engine_(engine),
      limit_(limit),
      interval_(std::min(limit / kTicksPerLimit, kMaxInterval)),
      patience_(std::max(kTicksOfPatience * interval_, kMinPatience)),
      channel_(engine.messenger(), name),
      investigator_(channel_, engine.layout(), std::max(interval_, kMinGathering), patience_) {}

std::optional<std::string> Watchdog::Tick(Requests pending, Instant now) {
  if (now < next_tick_ || !engine_.messenger().failure().ok()) return std::nullopt;
  next_tick_ = now + interval_;
  RaiseAlarms(pending, now);
  for (auto& [sender, message] : channel_.Collect()) {
    switch (message.kind) {
      case ControlMessage::Kind::kAlarm:
        investigator_.OnAlarm(std::move(message), now);
        break;
      case ControlMessage::Kind::kQuestion:
        Answer(sender, message, now);
        break;
      case ControlMessage::Kind::kAnswer:
        investigator_.OnAnswer(sender, std::move(message));
        break;
    }
  }
  return investigator_.Advance(now);
}

// One alarm for each communicator, about its oldest stuck call.
void Watchdog::RaiseAlarms(Requests pending, Instant now) {
  std::map<uint64_t, Alarm> before = std::exchange(alarms_, {});
  std::vector<std::pair<int, ControlMessage>> due;
  const auto raise = [&](uint64_t context, uint64_t sequence, const auto& describe) {
    const auto [slot, is_oldest] = alarms_.try_emplace(context, before[context]);
    if (!is_oldest || WasQuestioned(context, sequence)) return;
    Alarm& alarm = slot->second;
    if (alarm.sequence != sequence) alarm = {.sequence = sequence};
    if (now < alarm.next_attempt) return;
    alarm.next_attempt = now + patience_;
    due.emplace_back(InvestigatorFor(alarm.attempts++, engine_.messenger().ranks()), describe());
  };
  for (const RequestAges::Entry& entry : pending) {
    const Descriptor* stuck =
        now - entry.last_moved >= limit_ ? AsCollective(*entry.request) : nullptr;
    if (stuck == nullptr) continue;
    raise(stuck->context().id(), stuck->sequence(),
          [&] { return AlarmAbout(*stuck, now - entry.last_moved); });
  }
  if (const auto stuck = StuckNativeCall(engine_, now, limit_);
      stuck && now >= next_native_alarm_) {
    const uint64_t round = questionings_[kNativeContext].sequence + 1;
    raise(kNativeContext, round, [&] {
      return ControlMessage{.context = kNativeContext,
                            .sequence = round,
                            .waited_milliseconds = MillisecondsOf(stuck->age),
                            .ranks = engine_.world().team().world_ranks().ToVector()};
    });
  }
  for (const auto& [investigator, alarm] : due) channel_.Send(investigator, alarm);
}

bool Watchdog::WasQuestioned(uint64_t context, uint64_t sequence) const {
  const auto found = questionings_.find(context);
  return found != questionings_.end() && sequence <= found->second.sequence;
}

void Watchdog::Answer(int asker, const ControlMessage& question, Instant now) {
  if (!WasQuestioned(question.context, question.sequence)) {
    // A rank that has gone on to a later call waits for the same cause.
    const Descriptor* own = FindCollective(engine_.scheduler(), [&](const Descriptor& call) {
      return call.context().id() == question.context;
    });
    const uint64_t covered = std::max(question.sequence, own != nullptr ? own->sequence() : 0);
    questionings_[question.context] = {covered, asker};
  }
  const bool about_native = question.context == kNativeContext;
  if (about_native) next_native_alarm_ = now + limit_;
  ControlMessage answer =
      about_native ? AnswerAboutNative(question, StuckNativeCall(engine_, now, limit_ / 2))
                   : AnswerTo(question, engine_, now);
  answer.asked_by_another = questionings_[question.context].asker != asker;
  channel_.Send(asker, answer);
}

}  // namespace tutti::core
