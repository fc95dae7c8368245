#include "replay/recorder.h"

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

void Recorder::Note(const CallEvent& call) {
  if (empty_polls_.polls != 0) EndEmptyPolls();
  writer_.Append(call);
}

void Recorder::EndEmptyPolls() { writer_.Append(std::exchange(empty_polls_, {})); }

void Recorder::NoteVerdict(int picks, std::span<const int> indices) {
  for (int i = 0; i < picks; ++i) writer_.Append(CompletedIndex{indices[i]});
  writer_.Append(PollResult{picks});
}

void Recorder::NoteData(const Activity& activity, const Outcome& outcome) {
  const bool message = activity.call.action <= Action::kMatchedReceive;
  size_t left = message ? outcome.bytes : std::numeric_limits<size_t>::max();
  for (const auto& [piece, type] : activity.receive_area.pieces()) {
    const size_t bytes = std::min(left, piece.size());
    writer_.AppendData(piece.Slice(0, bytes));
    left -= bytes;
  }
}

void Recorder::Watch(const Activity& receive, Peek peek) {
  unsettled_.emplace(receive.clock, Unsettled{receive.call, std::move(peek)});
}

void Recorder::Settle(const Activity& receive, const Peek& peek) {
  unsettled_.erase(receive.clock);
  NoteMatch(receive.clock, receive.call, Await(peek));
}

void Recorder::NoteOutcome(const Activity& activity, const Outcome& outcome) {
  if (!unsettled_.empty()) {
    unsettled_.erase(activity.clock);
    SettleRivals(activity.clock, activity.call, outcome);
    SettleFinished();
  }
  NoteData(activity, outcome);
  writer_.Append(outcome);
}

// A message goes to the oldest receive that fits it. So if an older wildcard would have fitted this
// one, it has matched another, and a replay that did not know which could give it this one.
void Recorder::SettleRivals(Tick clock, const CallEvent& call, const Outcome& outcome) {
  if (outcome.source < 0 || call.peer == kNoPeer || call.action >= Action::kMatchedReceive) return;
  for (auto next = unsettled_.begin(); next != unsettled_.end() && next->first < clock;) {
    const auto rival = next++;
    const CallEvent& wish = rival->second.call;
    if (wish.communicator != call.communicator) continue;
    if (wish.tag != kAny && wish.tag != outcome.tag) continue;
    const auto taken = unsettled_.extract(rival);
    NoteMatch(taken.key(), taken.mapped().call, Await(taken.mapped().peek));
  }
}

// A match also releases a synchronous sender, and what the rank has just heard may come of that.
void Recorder::SettleFinished() {
  std::optional<CallEvent> waiting;  // Receives that are like it and come later are waiting too.
  for (auto next = unsettled_.begin(); next != unsettled_.end();) {
    const auto receive = next++;
    if (receive->second.call == waiting) continue;
    if (const std::optional<Outcome> outcome = receive->second.peek()) {
      const auto taken = unsettled_.extract(receive);
      NoteMatch(taken.key(), taken.mapped().call, *outcome);
    } else {
      waiting = receive->second.call;
    }
  }
}

void Recorder::NoteMatch(Tick clock, const CallEvent& call, const Outcome& outcome) {
  SettleRivals(clock, call, outcome);
  writer_.Append(Match{clock, outcome.source, outcome.cancelled});
}

void Recorder::Finish() {
  if (empty_polls_.polls != 0) EndEmptyPolls();
  writer_.Finish();
}

}  // namespace tutti::core::replay
