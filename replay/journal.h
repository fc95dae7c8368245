// One rank's recording or replay. The C++ API and the MPI drop-in tell it of their calls in the
// same way in both, and it either logs what happens or says what has to.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>

#include "replay/activity.h"
#include "replay/recorder.h"
#include "replay/script.h"
#include "request/completion.h"

namespace tutti::core::replay {

class Journal {
 public:
  Journal(const Header& header, Writer writer)
      : header_(header), recorder_(std::in_place, std::move(writer)) {}
  Journal(const Reader& reader, bool alone)
      : header_(reader.header()), alone_(alone), script_(std::in_place, reader, alone) {}

  const Header& header() const { return header_; }
  Tick clock() const { return clock_; }
  bool knows_topologies() const { return header_.version > kOldestFormatVersion; }
  // There are no peers: nothing is to be sent, and all that arrives comes from the log.
  bool alone() const { return alone_; }
  // Whether activities need their landings.
  bool has_payloads() const { return recorder_ ? header_.payloads != 0 : alone_; }

  // For a call that timing has no say in. Comes before anything is sent.
  [[gnu::always_inline]] void Stamp(const CallEvent& call) {
    if (!TryStampAgain(call)) [[unlikely]] {
      StampAfresh(call);
    }
  }
  // The same, if a recording has seen the call before. It makes no call.
  [[gnu::always_inline]] bool TryStampAgain(const CallEvent& call) {
    const Tick next = clock_ + 1;
    if (!recorder_ || !recorder_->TryNoteAgain(call)) return false;
    clock_ = next;
    return true;
  }

  // For a poll, or an any or some call. `live()` makes the call, and returns how many `indices` it
  // has filled, or kNoneStarted, or kNoneComplete if it found nothing. In a replay `force(count)`
  // takes its place, and waits for what the log has put in `indices`.
  template <class Live, class Force>
  int Decide(const CallEvent& call, std::span<int> indices, const Live& live, const Force& force) {
    ++clock_;
    if (script_) {
      const std::optional<int> logged = script_->ExpectVerdict(call, indices);
      if (logged && *logged != kNoneComplete) force(*logged);
      return logged ? *logged : live();
    }
    if (!recorder_) return live();
    if (!IsPoll(call.action)) recorder_->Note(call);
    const int count = live();
    if (count == kNoneComplete) {
      recorder_->NoteEmptyPoll(call.action);
      return count;
    }
    if (IsPoll(call.action)) recorder_->Note(call);
    recorder_->NoteVerdict(count, indices);
    return count;
  }

  // Likewise for any test or wait call, on so many `requests`.
  template <class Live, class Force>
  int Complete(CompletionCall call, int requests, std::span<int> indices, const Live& live,
               const Force& force) {
    const CallEvent event = {ActionOf(call), call.scope == CompletionCall::kOne ? 0 : requests};
    if (call.waits && !call.picks()) {
      Stamp(event);
      return live();
    }
    return Decide(event, call.scope == CompletionCall::kAny ? indices.first(1) : indices, live,
                  force);
  }

  // Starts a run of the activity. For a receive or probe, returns the source to post it with.
  int Begin(Activity& activity) {
    Stamp(activity.call);
    return Steer(activity);
  }
  // Decide for a probe that does not block. `poll()` says whether it found a message, and
  // `await(source)` waits for one.
  template <class Poll, class Await>
  bool TryProbe(Activity& probe, const Poll& poll, const Await& await) {
    const auto live = [&] { return poll() ? 0 : kNoneComplete; };
    const int count = Decide(probe.call, {}, live, [&](int) { await(Steer(probe)); });
    probe.clock = clock_;
    return count != kNoneComplete;
  }
  // For a nonblocking receive that has been posted. `peek` must work until Conclude.
  template <class Function>
  void Watch(const Activity& receive, const Function& peek) {
    if (recorder_ && receive.call.peer == kAny) recorder_->Watch(receive, peek);
  }
  // Calls `cancel`, unless the log has decided the race already.
  void Cancel(Activity& receive, const std::function<void()>& cancel, const Peek& peek);

  bool FailsNext(const Activity& activity) const {
    return alone_ && script_ && script_->FailsNext(activity.clock);
  }

  // Ends the run as the program is about to hear of it, and returns what it is to hear.
  Outcome Conclude(const Activity& activity, Outcome outcome);
  // The same without a landing, if a recording has seen such an outcome before. It makes no call.
  [[gnu::always_inline]] bool TryConcludeAgain(Tick operation, Outcome outcome) {
    outcome.operation = operation;
    return recorder_ && recorder_->TryNoteAgain(outcome);
  }

  // For answers about the job that a rank alone cannot work out: logs them, or fills them in.
  void Recall(std::initializer_list<std::span<int>> answers);

  // Calls after this one go unlogged.
  void Finish();

 private:
  int Steer(Activity& activity) {
    activity.clock = clock_;
    activity.cancelling = false;
    return script_ ? SteerByLog(activity) : activity.call.peer;
  }
  int SteerByLog(Activity& activity);
  void StampAfresh(CallEvent call);

  const Header header_;
  const bool alone_ = false;
  Tick clock_ = 0;
  std::optional<Recorder> recorder_;
  std::optional<Script> script_;
};

}  // namespace tutti::core::replay
