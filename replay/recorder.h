// Decides what goes into a log, and when.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "replay/activity.h"
#include "replay/writer.h"

namespace tutti::core::replay {

// Makes progress, and gives a receive's outcome if it has one, without completing its request.
using Peek = std::function<std::optional<Outcome>()>;

class Recorder {
 public:
  explicit Recorder(Writer writer) : writer_(std::move(writer)) {}

  void Note(const CallEvent& call);
  [[gnu::always_inline]] bool TryNoteAgain(const CallEvent& call) {
    return empty_polls_.polls == 0 && writer_.TryRepeat(call);
  }
  void NoteEmptyPoll(Action action) {
    ++empty_polls_.polls;
    empty_polls_.actions |= 1U << static_cast<unsigned>(action);
  }
  void NoteVerdict(int picks, std::span<const int> indices);
  void NoteOutcome(const Activity& activity, const Outcome& outcome);
  [[gnu::always_inline]] bool TryNoteAgain(const Outcome& outcome) {
    return unsettled_.empty() && writer_.TryRepeat(outcome);
  }

  // For a nonblocking wildcard receive, whose match may matter before the program asks for it.
  void Watch(const Activity& receive, Peek peek);
  // Waits for the receive, and logs its match.
  void Settle(const Activity& receive, const Peek& peek);

  void Finish();

 private:
  struct Unsettled {
    CallEvent call;
    Peek peek;
  };

  void EndEmptyPolls();
  void NoteData(const Activity& activity, const Outcome& outcome);
  void SettleRivals(Tick clock, const CallEvent& call, const Outcome& outcome);
  void SettleFinished();
  void NoteMatch(Tick clock, const CallEvent& call, const Outcome& outcome);

  EmptyPolls empty_polls_;
  std::map<Tick, Unsettled> unsettled_;
  Writer writer_;
};

}  // namespace tutti::core::replay
