// Programs repeat themselves. So a log's writer and its reader both remember recent steps and
// outcomes, and one that comes again takes a single byte: an echo, whose kind names the slot.
// All of this is part of the format.
#pragma once

#include <array>
#include <cstddef>

#include "request/replay/events.h"

namespace tutti::core::replay {

class Echoes {
 public:
  static constexpr size_t kNone = 0;

  static bool IsEcho(size_t kind) { return kind >= kFirstStep && kind < kFirstOutcome + kOutcomes; }

  // The kind of the echo that may stand for the event.
  size_t KindFor(const Step& step) const {
    return steps_[SlotOf(step)] == step ? kFirstStep + SlotOf(step) : kNone;
  }
  size_t KindFor(const Outcome& outcome) const {
    return outcomes_[SlotOf(outcome)] == Relative(outcome) ? kFirstOutcome + SlotOf(outcome)
                                                           : kNone;
  }
  static size_t KindFor(const auto& /*event*/) { return kNone; }

  // Each event of the log goes to one of these in turn. The second is enough for an echo.
  void Note(const Step& step) { steps_[SlotOf(step)] = step; }
  void Note(const Outcome& outcome) {
    outcomes_[SlotOf(outcome)] = Relative(outcome);
    NoteEcho(outcome);
  }
  static void Note(const auto& /*event*/) {}
  void NoteEcho(const Outcome& outcome) { last_operation_ = outcome.operation; }
  static void NoteEcho(const auto& /*event*/) {}

  // Only if IsEcho.
  Event Recall(size_t kind) const {
    if (kind < kFirstOutcome) return steps_[kind - kFirstStep];
    Outcome outcome = outcomes_[kind - kFirstOutcome];
    outcome.operation += last_operation_;
    return outcome;
  }

 private:
  static constexpr size_t kSteps = 32;
  static constexpr size_t kOutcomes = 16;
  static constexpr size_t kFirstStep = 8;
  static constexpr size_t kFirstOutcome = kFirstStep + kSteps;

  static size_t SlotOf(const Step& step) {
    return (static_cast<unsigned>(step.action) + 3U * step.peer + 5U * step.tag) % kSteps;
  }
  static size_t SlotOf(const Outcome& outcome) {
    return (outcome.source + 5U * outcome.tag) % kOutcomes;
  }
  Outcome Relative(Outcome outcome) const {
    outcome.operation -= last_operation_;
    return outcome;
  }

  Tick last_operation_ = 0;
  std::array<Step, kSteps> steps_{};
  std::array<Outcome, kOutcomes> outcomes_{};  // Relative.
};

}  // namespace tutti::core::replay
