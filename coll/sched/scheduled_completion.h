// The bottom of the completion table: each call drives the scheduler.
#pragma once

#include "coll/sched/scheduler.h"
#include "request/completion.h"

namespace tutti::core {

class ScheduledCompletion final : public CompletionTable {
 public:
  explicit ScheduledCompletion(Scheduler& scheduler) : scheduler_(scheduler) {}

  int Complete(CompletionCall call, Requests requests, std::span<int> indices) override;
  void Wait(Request& request) override;

 private:
  void Await(const Request& request);

  Scheduler& scheduler_;
};

}  // namespace tutti::core
