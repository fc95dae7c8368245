#include "replay/journal.h"

namespace tutti::core::replay {

[[gnu::noinline]] void Journal::StampAfresh(CallEvent call) {
  ++clock_;
  if (recorder_) recorder_->Note(call);
  if (script_) script_->Expect(call);
}

Outcome Journal::Conclude(const Activity& activity, Outcome outcome) {
  outcome.operation = activity.clock;
  if (recorder_) recorder_->NoteOutcome(activity, outcome);
  if (activity.withdrawn) outcome = {.operation = activity.clock, .cancelled = true};
  if (!script_) return outcome;
  const std::optional<Outcome> logged = script_->ExpectOutcome(activity, outcome);
  return alone_ && logged ? *logged : outcome;
}

// A wildcard that the log says nothing about stays one. It fits no message that the log has for a
// later call, or the recorder would have settled it.
int Journal::SteerByLog(Activity& activity) {
  const std::optional<Match> match = script_ ? script_->SelectAhead() : std::nullopt;
  activity.withdrawn = match && match->cancelled;
  if (alone_ || activity.withdrawn) return kNoPeer;
  return match && match->source >= 0 ? match->source : activity.call.peer;
}

void Journal::Cancel(Activity& receive, const std::function<void()>& cancel, const Peek& peek) {
  Stamp({.action = Action::kCancel});
  if (script_ && (alone_ || receive.withdrawn || !script_->ended())) return;
  receive.cancelling = true;
  cancel();
  if (recorder_) recorder_->Settle(receive, peek);
}

void Journal::Recall(std::initializer_list<std::span<int>> answers) {
  Activity query = {.call = {.action = Action::kQuery}};
  for (const std::span<int> answer : answers) {
    if (has_payloads()) query.receive_area.Add({answer.data(), answer.size_bytes()});
  }
  Begin(query);
  Conclude(query, {});
}

void Journal::Finish() {
  if (recorder_) recorder_->Finish();
  if (script_) script_->ExpectEnd();
  recorder_.reset();
  script_.reset();
}

}  // namespace tutti::core::replay
