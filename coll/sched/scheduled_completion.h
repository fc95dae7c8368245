// The bottom of the completion table: each call drives the scheduler.
#pragma once

#include "coll/sched/scheduler.h"
#include "request/completion.h"

namespace tutti::core {

class ScheduledCompletion final : public CompletionTable {
 public:
  explicit ScheduledCompletion(Scheduler& scheduler) : scheduler_(scheduler) {}

  bool Test(Request& request) override;
  void Wait(Request& request) override;
  int TestAny(Requests requests) override;
  int WaitAny(Requests requests) override;
  bool TestAll(Requests requests) override;
  void WaitAll(Requests requests) override;
  int TestSome(Requests requests, std::span<int> indices) override;
  int WaitSome(Requests requests, std::span<int> indices) override;

 private:
  void Advance(Requests requests);
  template <class Predicate>
  void AwaitAny(Requests requests, const Predicate& found);

  Scheduler& scheduler_;
};

}  // namespace tutti::core
