// A request that the scheduler advances: a collective, a message, a communicator's creation.
#pragma once

#include "base/intrusive_list.h"
#include "coll/sched/scheduler.h"
#include "coll/sched/task.h"
#include "request/request.h"

namespace tutti::core {

class ScheduledRequest : public Request, public ListNode<Scheduler>, private Listener {
 public:
  Scheduler& scheduler() const { return scheduler_; }

  // For reports: tells the uses of a pooled or persistent request apart.
  uint32_t runs() const { return runs_; }

  using Request::RecordError;

  // Runs a sub-request that has been started, and retires it. Its error becomes this request's.
  Task Await(Request& child) {
    if (child.pending()) {
      Step completion(scheduler_);
      completion.Expect();
      child.NotifyOnCompletion(completion);
      co_await completion;
    }
    RecordError(child.status());
    child.Retire();
  }

 protected:
  ScheduledRequest(RequestKind kind, Scheduler& scheduler) : Request(kind), scheduler_(scheduler) {}

  // A run lies between Begin and Finish. Meanwhile the request is on the scheduler's list.
  void Begin() {
    ++runs_;
    scheduler_.pending_.PushBack(*this);
  }
  void Finish() {
    if (!linked()) return;  // The scheduler has failed it, for lack of memory.
    Unlink();
    Complete();
  }

  // Finishes when `schedule` does.
  void FinishAfter(Task schedule) {
    if (schedule.done()) return Finish();
    schedule.Detach(*this);
  }

 private:
  friend Scheduler;

  void OnDone() final { Finish(); }

  Scheduler& scheduler_;
  uint32_t runs_ = 0;
};

}  // namespace tutti::core
