#include "request/replay/journal.h"

namespace tutti::core::replay {

// A wildcard that the log says nothing about stays one. It fits no message that the log has for a
// later call, or the recorder would have settled it.
void Journal::ConcludeByLog(const Activity& activity, Outcome& outcome) {
  if (activity.withdrawn) outcome = {.operation = activity.clock, .cancelled = true};
  if (!script_) return;
  const std::optional<Outcome> logged = script_->ExpectOutcome(activity, outcome);
  if (alone_ && logged) outcome = *logged;
}

int Journal::SteerByLog(Activity& activity) {
  const std::optional<Match> match = script_ ? script_->Foresee() : std::nullopt;
  activity.withdrawn = match && match->cancelled;
  if (alone_ || activity.withdrawn) return kNoPeer;
  return match && match->source >= 0 ? match->source : activity.step.peer;
}

void Journal::Cancel(Activity& receive, const std::function<void()>& cancel, const Peek& peek) {
  Stamp({.action = Action::kCancel});
  if (script_ && (alone_ || receive.withdrawn || !script_->ended())) return;
  receive.cancelling = true;
  cancel();
  if (recorder_) recorder_->Settle(receive, peek);
}

void Journal::Recall(std::initializer_list<std::span<int>> answers) {
  Activity query = {.step = {.action = Action::kQuery}};
  for (const std::span<int> answer : answers) {
    if (has_payloads()) query.landing.Add({answer.data(), answer.size_bytes()});
  }
  Begin(query);
  Outcome outcome;
  Conclude(query, outcome);
}

void Journal::Finish() {
  if (recorder_) recorder_->Finish();
  if (script_) script_->ExpectEnd();
  recorder_.reset();
  script_.reset();
}

}  // namespace tutti::core::replay
