// Programs repeat themselves. So a log's writer and its reader both remember recent calls and
// outcomes, and one that comes again takes a single byte: a repeat, whose kind names the slot.
// All of this is part of the format.
#pragma once

#include <array>
#include <cstddef>

#include "replay/events.h"

namespace tutti::core::replay {

class EventCache {
 public:
  static constexpr size_t kNone = 0;

  static bool IsRepeat(size_t kind) {
    return kind >= kFirstCall && kind < kFirstOutcome + kOutcomes;
  }

  // The kind of the repeat that may stand for the event.
  size_t KindFor(const CallEvent& call) const {
    return calls_[SlotOf(call)] == call ? kFirstCall + SlotOf(call) : kNone;
  }
  size_t KindFor(const Outcome& outcome) const {
    return outcomes_[SlotOf(outcome)] == Relative(outcome) ? kFirstOutcome + SlotOf(outcome)
                                                           : kNone;
  }
  static size_t KindFor(const auto& /*event*/) { return kNone; }

  // Each event of the log goes to one of these in turn. The second is enough for a repeat.
  void Note(const CallEvent& call) { calls_[SlotOf(call)] = call; }
  void Note(const Outcome& outcome) {
    outcomes_[SlotOf(outcome)] = Relative(outcome);
    NoteRepeat(outcome);
  }
  static void Note(const auto& /*event*/) {}
  void NoteRepeat(const Outcome& outcome) { last_operation_ = outcome.operation; }
  static void NoteRepeat(const auto& /*event*/) {}

  // Only if IsRepeat.
  Event Recall(size_t kind) const {
    if (kind < kFirstOutcome) return calls_[kind - kFirstCall];
    Outcome outcome = outcomes_[kind - kFirstOutcome];
    outcome.operation += last_operation_;
    return outcome;
  }

 private:
  static constexpr size_t kCalls = 32;
  static constexpr size_t kOutcomes = 16;
  static constexpr size_t kFirstCall = 8;
  static constexpr size_t kFirstOutcome = kFirstCall + kCalls;

  static size_t SlotOf(const CallEvent& call) {
    return (static_cast<unsigned>(call.action) + 3U * call.peer + 5U * call.tag) % kCalls;
  }
  static size_t SlotOf(const Outcome& outcome) {
    return (outcome.source + 5U * outcome.tag) % kOutcomes;
  }
  Outcome Relative(Outcome outcome) const {
    outcome.operation -= last_operation_;
    return outcome;
  }

  Tick last_operation_ = 0;
  std::array<CallEvent, kCalls> calls_{};
  std::array<Outcome, kOutcomes> outcomes_{};  // Relative.
};

}  // namespace tutti::core::replay
