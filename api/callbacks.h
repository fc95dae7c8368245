// Completion callbacks, from a request's end inside the engine to the user's code outside it.
#pragma once

#include <atomic>
#include <cstddef>

#include "base/object_pool.h"
#include "coll/sched/scheduler.h"
#include "request/request.h"
#include "tutti/tutti.h"

namespace tutti::detail {

inline Receipt ReceiptOf(const core::Receipt& receipt) {
  return {.source = receipt.source, .tag = receipt.tag, .bytes = receipt.bytes};
}

inline Receipt ReceiptOf(const core::Request& request) {
  if (request.state() == core::RequestState::kCancelled) return {.cancelled = true};
  return ReceiptOf(request.receipt());
}

// How a run ended, as the program is to hear it.
struct Ending {
  Receipt receipt;
  absl::Status status;
};

// Used under the engine lock.
class Callbacks {
 public:
  explicit Callbacks(core::Scheduler& scheduler) : scheduler_(scheduler) {}

  void Attach(core::Request& request, Request::Callback callback);
  void MakeDue(const Ending& ending, Request::Callback callback);

  // Runs the callbacks of the requests that have ended.
  void RunDue() {
    if (due()) [[unlikely]] {
      scheduler_.WaitUntil([this] { return !due(); });
    }
  }

 private:
  // Copies the outcome, since the request may be gone by the time that the callback runs.
  struct Job final : core::Listener, core::ApplicationJob {
    explicit Job(Callbacks& callbacks) : owner(callbacks) {}

    void OnDone() override { Enqueue({ReceiptOf(*request), request->status()}); }
    void Enqueue(const Ending& outcome);
    void Run() noexcept override;
    void AfterRun() override { owner.jobs_.Return(*this); }

    Callbacks& owner;
    const core::Request* request = nullptr;
    Request::Callback callback;
    Ending ending;
  };

  bool due() const { return due_.load(std::memory_order_relaxed) != 0; }

  core::Scheduler& scheduler_;
  core::ObjectPool<Job> jobs_;
  std::atomic<size_t> due_ = 0;  // Falls as a job begins, which is without the engine lock.
};

}  // namespace tutti::detail
