#include "request/replay/recorder.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace tutti::core::replay {
namespace {

Outcome Await(const Peek& peek) {
  std::optional<Outcome> outcome = peek();
  while (!outcome) outcome = peek();
  return *outcome;
}

}  // namespace

void Recorder::Note(const Step& step) {
  if (lull_.polls != 0) EndLull();
  writer_.Append(step);
}

void Recorder::EndLull() { writer_.Append(std::exchange(lull_, {})); }

void Recorder::NoteVerdict(int picks, std::span<const int> indices) {
  for (int i = 0; i < picks; ++i) writer_.Append(Pick{indices[i]});
  writer_.Append(Verdict{picks});
}

void Recorder::NoteData(const Activity& activity, const Outcome& outcome) {
  const bool message = activity.step.action <= Action::kMatchedReceive;
  size_t left = message ? outcome.bytes : std::numeric_limits<size_t>::max();
  for (const auto& [piece, type] : activity.landing.pieces()) {
    const size_t bytes = std::min(left, piece.size());
    writer_.AppendData(piece.Slice(0, bytes));
    left -= bytes;
  }
}

void Recorder::Watch(const Activity& receive, Peek peek) {
  unsettled_.emplace(receive.clock, Unsettled{receive.step, std::move(peek)});
}

void Recorder::Settle(const Activity& receive, const Peek& peek) {
  unsettled_.erase(receive.clock);
  NoteMatch(receive.clock, receive.step, Await(peek));
}

void Recorder::NoteOutcome(const Activity& activity, const Outcome& outcome) {
  if (!unsettled_.empty()) {
    unsettled_.erase(activity.clock);
    SettleRivals(activity.clock, activity.step, outcome);
    SettleFinished();
  }
  NoteData(activity, outcome);
  writer_.Append(outcome);
}

// A message goes to the oldest receive that fits it. So if an older wildcard would have fitted this
// one, it has matched another, and a replay that did not know which could give it this one.
void Recorder::SettleRivals(Tick clock, const Step& step, const Outcome& outcome) {
  if (outcome.source < 0 || step.peer == kNoPeer || step.action >= Action::kMatchedReceive) return;
  for (auto next = unsettled_.begin(); next != unsettled_.end() && next->first < clock;) {
    const auto rival = next++;
    const Step& wish = rival->second.step;
    if (wish.communicator != step.communicator) continue;
    if (wish.tag != kAny && wish.tag != outcome.tag) continue;
    const auto taken = unsettled_.extract(rival);
    NoteMatch(taken.key(), taken.mapped().step, Await(taken.mapped().peek));
  }
}

// A match also releases a synchronous sender, and what the rank has just heard may come of that.
void Recorder::SettleFinished() {
  std::optional<Step> waiting;  // Receives that are like it and come later are waiting too.
  for (auto next = unsettled_.begin(); next != unsettled_.end();) {
    const auto receive = next++;
    if (receive->second.step == waiting) continue;
    if (const std::optional<Outcome> outcome = receive->second.peek()) {
      const auto taken = unsettled_.extract(receive);
      NoteMatch(taken.key(), taken.mapped().step, *outcome);
    } else {
      waiting = receive->second.step;
    }
  }
}

void Recorder::NoteMatch(Tick clock, const Step& step, const Outcome& outcome) {
  SettleRivals(clock, step, outcome);
  writer_.Append(Match{clock, outcome.source, outcome.cancelled});
}

void Recorder::Finish() {
  if (lull_.polls != 0) EndLull();
  writer_.Finish();
}

}  // namespace tutti::core::replay
