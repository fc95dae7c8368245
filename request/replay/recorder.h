// Decides what goes into a log, and when.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "request/replay/activity.h"
#include "request/replay/writer.h"

namespace tutti::core::replay {

// Makes progress, and gives a receive's outcome if it has one, without completing its request.
using Peek = std::function<std::optional<Outcome>()>;

class Recorder {
 public:
  explicit Recorder(std::unique_ptr<Writer> writer) : writer_(std::move(writer)) {}

  void Note(const Step& step) {
    if (lull_.polls != 0) EndLull();
    writer_->Append(step);
    // A peer may be waiting for a send. After any other call, this rank is likely to wait itself.
    if (step.action != Action::kSend && !IsPoll(step.action)) writer_->CatchUpChecksum();
  }
  void NoteEmptyPoll(Action action) {
    ++lull_.polls;
    lull_.actions |= 1U << static_cast<unsigned>(action);
  }
  void NoteVerdict(int picks, std::span<const int> indices);
  void NoteOutcome(const Activity& activity, const Outcome& outcome) {
    if (!unsettled_.empty()) SettleAround(activity, outcome);
    if (!activity.landing.pieces().empty()) NoteData(activity, outcome);
    writer_->Append(outcome);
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
  void SettleAround(const Activity& activity, const Outcome& outcome);
  void SettleRivals(Tick clock, const Step& step, const Outcome& outcome);
  void SettleFinished();
  void NoteMatch(Tick clock, const Step& step, const Outcome& outcome);

  std::unique_ptr<Writer> writer_;
  Lull lull_;
  std::map<Tick, Unsettled> unsettled_;
};

}  // namespace tutti::core::replay
