#include "work.h"

#include <algorithm>
#include <utility>

#include "group.h"
#include "polling.h"

namespace tutti_torch {

Work::Work(std::shared_ptr<Group> group, c10d::OpType type, const char* title,
           const std::optional<std::vector<at::Tensor>>& inputs)
    : c10d::Work(group->rank(), type, title, inputs), group_(std::move(group)) {}

void Work::SetTimeout(std::chrono::milliseconds timeout) {
  timeout_ = timeout;
  if (timeout <= kNoTimeout) return;
  for (tutti::Request& request : requests_) request.SetTimeout(timeout);
}

bool Work::EndRequests(Blocking blocking) {
  while (!requests_.empty()) {
    tutti::Request& request = requests_.back();
    try {
      if (blocking == Blocking::kYes) request.Wait();
      if (blocking == Blocking::kNo && !request.Test()) return false;
      source_ = request.receipt().source;
      if (request.receipt().cancelled) {
        NoteFailure({tutti::Error::Kind::kArgument, "the group was destroyed before this receive"});
      }
    } catch (const tutti::Error& error) {
      NoteFailure(error);
    }
    requests_.pop_back();
    while (requests_.empty() && next_step_) TakeNextStep();
  }
  return true;
}

void Work::TakeNextStep() {
  const Step step = std::exchange(next_step_, nullptr);
  if (failure_) return;
  try {
    step(*this);
    SetTimeout(timeout_);
  } catch (const tutti::Error& error) {
    NoteFailure(error);
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  rings_ = false;
}

// Once the requests have ended. True for the one call that concludes the work, and must publish it.
bool Work::Conclude(Blocking blocking) {
  if (concluded_) return false;
  try {
    for (; !earlier_.empty(); earlier_.pop_back()) {
      if (blocking == Blocking::kNo && !earlier_.back()->isCompleted()) return false;
      earlier_.back()->wait();
    }
    if (!failure_) operands_.Deliver();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  concluded_ = true;
  return true;
}

void Work::NoteFailure(const tutti::Error& error) {
  if (!failure_) failure_ = group_->Translate(error);
}

// Runs the future's callbacks, which may make further calls, so no lock is held.
void Work::Publish() {
  c10::intrusive_ptr<c10::ivalue::Future> future;
  {
    const std::lock_guard lock(mutex_);
    published_ = true;
    future = future_;
  }
  finish(failure_);
  if (future) MarkFuture(*future);
  group_->Forget(*this);
}

void Work::MarkFuture(c10::ivalue::Future& future) {
  if (failure_) return future.setError(failure_);
  future.markCompleted(c10::IValue(operands_.outputs()));
}

bool Work::isCompleted() {
  group_->CheckProcess();
  if (std::unique_lock lock(driver_, std::try_to_lock); lock) {
    const bool concludes = EndRequests(Blocking::kNo) && Conclude(Blocking::kNo);
    lock.unlock();
    if (concludes) Publish();
    if (is_tended_ && !concluded_) group_->Ring();  // Its thread may have found the lock taken.
  }
  return c10d::Work::isCompleted();
}

// Programs poll this way, so the end of `timeout` leaves the work and its group as they are.
void Work::WaitAtMost(std::chrono::milliseconds timeout) {
  if (const std::unique_lock lock(driver_, std::try_to_lock); lock) {
    if (is_message()) {
      SetTimeout(std::max(timeout, group_->timeout()));
    } else if (timeout > timeout_ && timeout_ > kNoTimeout) {
      SetTimeout(timeout);
    }
  }
  TORCH_CHECK_WITH(DistBackendError, PollFor(timeout, [this] { return isCompleted(); }),
                   "tutti: Operation timed out! It has not completed in ", timeout.count(),
                   " ms, and goes on");
}

// A message's time counts from here, as Gloo's does, and a collective's from its start.
bool Work::wait(std::chrono::milliseconds timeout) {
  group_->CheckProcess();
  if (timeout > kNoTimeout) WaitAtMost(timeout);
  std::unique_lock lock(driver_);
  if (is_message()) SetTimeout(group_->timeout());
  const bool concludes = EndRequests(Blocking::kYes) && Conclude(Blocking::kYes);
  lock.unlock();
  if (concludes) Publish();
  c10d::Work::wait();
  if (has_future_) getFuture()->wait();
  return true;
}

c10::intrusive_ptr<c10::ivalue::Future> Work::getFuture() {
  std::unique_lock lock(mutex_);
  if (future_) return future_;
  future_ = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
  has_future_ = true;
  is_tended_ = true;
  const bool published = published_;
  lock.unlock();
  if (published) {
    MarkFuture(*future_);
  } else if (group_->IsOwnThread() && !is_message()) {
    // This is a callback, which may go on to wait for a future that only this thread could
    // complete.
    try {
      wait();
    } catch (const std::exception&) {  // The future has it.
    }
  } else {
    group_->Ring();
  }
  return future_;
}

int Work::sourceRank() const {
  const bool receives = opType_ == c10d::OpType::RECV || opType_ == c10d::OpType::RECVANYSOURCE;
  return receives ? source_.load() : c10d::Work::sourceRank();
}

void Work::CancelReceive() {
  if (const std::unique_lock lock(driver_, std::try_to_lock); lock) {
    for (tutti::Request& request : requests_) request.Cancel();
  }
}

void Work::Tend() {
  std::unique_lock lock(driver_, std::try_to_lock);
  if (!lock) return;
  const bool ended = EndRequests(Blocking::kNo);
  if (is_tended_ && !std::exchange(rings_, true)) {
    if (is_message()) SetTimeout(group_->timeout());
    for (tutti::Request& request : requests_) {
      request.OnCompletion([group = group_.get()](auto&&... /*outcome*/) { group->Ring(); });
    }
  }
  // Once a barrier's request has ended, every rank has started the earlier calls.
  const bool concludes = ended && Conclude(Blocking::kYes);
  lock.unlock();
  if (concludes) Publish();
}

}  // namespace tutti_torch
