// Decides what goes into a log, and when.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "request/replay/activity.h"
#include "request/replay/writer.h"

namespace tutti::core::replay {

// Makes progress, and gives a receive's outcome if it has one, without completing its request.
using Peek = std::function<std::optional<Outcome>()>;

class Recorder {
 public:
  explicit Recorder(Writer writer) : writer_(std::move(writer)) {}

  void Note(const Step& step);
  [[gnu::always_inline]] bool TryNoteAgain(const Step& step) {
    return lull_.polls == 0 && writer_.TryEcho(step);
  }
  void NoteEmptyPoll(Action action) {
    ++lull_.polls;
    lull_.actions |= 1U << static_cast<unsigned>(action);
  }
  void NoteVerdict(int picks, std::span<const int> indices);
  void NoteOutcome(const Activity& activity, const Outcome& outcome);
  [[gnu::always_inline]] bool TryNoteAgain(const Outcome& outcome) {
    return unsettled_.empty() && writer_.TryEcho(outcome);
  }

  // For a nonblocking wildcard receive, whose match may matter before the program asks for it.
  void Watch(const Activity& receive, Peek peek);
  // Waits for the receive, and logs its match.
  void Settle(const Activity& receive, const Peek& peek);

  void Finish();

 private:
  struct Unsettled {
    Step step;
    Peek peek;
  };

  void EndLull();
  void NoteData(const Activity& activity, const Outcome& outcome);
  void SettleRivals(Tick clock, const Step& step, const Outcome& outcome);
  void SettleFinished();
  void NoteMatch(Tick clock, const Step& step, const Outcome& outcome);

  Lull lull_;
  std::map<Tick, Unsettled> unsettled_;
  Writer writer_;
};

}  // namespace tutti::core::replay
