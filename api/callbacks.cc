#include "api/callbacks.h"

#include <utility>

#include "api/errors.h"

namespace tutti::detail {

void Callbacks::Attach(core::Request& request, Request::Callback callback) {
  Job& job = jobs_.Take(*this);
  job.request = &request;
  job.callback = std::move(callback);
  if (request.pending()) {
    request.NotifyOnCompletion(job);
  } else {
    job.OnDone();
  }
}

void Callbacks::MakeDue(const Ending& ending, Request::Callback callback) {
  Job& job = jobs_.Take(*this);
  job.callback = std::move(callback);
  job.Enqueue(ending);
}

void Callbacks::Job::Enqueue(const Ending& outcome) {
  ending = outcome;
  owner.due_.fetch_add(1, std::memory_order_relaxed);
  owner.scheduler_.Enqueue(*this);
}

void Callbacks::Job::Run() noexcept {
  owner.due_.fetch_sub(1, std::memory_order_relaxed);
  // What it captured goes here too, without the engine lock: that may be a request or a
  // communicator.
  const Request::Callback once = std::exchange(callback, nullptr);
  if (ending.status.ok()) return once(ending.receipt, nullptr);
  const Error failure = ErrorOf(ending.status);
  once(ending.receipt, &failure);
}

}  // namespace tutti::detail
