#include "coll/sched/scheduler.h"

#include <array>
#include <string>

#include "base/error.h"
#include "coll/sched/scheduled_request.h"
#include "coll/sched/task.h"
#include "gtest/gtest.h"
#include "tests/request/manual_request.h"

namespace tutti::core {
namespace {

// A request whose steps leave a trail. Launching it runs the schedule that it was given.
class Schedule final : public ScheduledRequest {
 public:
  Schedule(Scheduler& scheduler, Task (Schedule::*body)())
      : ScheduledRequest(RequestKind::kCollective, scheduler), body_(body) {
    Open(Persistence::kPersistent);
    for (ManualRequest& child : children) child.Start();
  }

  Task Nothing() { co_return; }

  Task TwoAtOnceAndThenAThird() {
    Step step(scheduler());
    step.Include(Note(children[0], 'a'));
    step.Include(Note(children[1], 'b'));
    co_await step;
    trail += '|';
    co_await Note(children[2], 'c');
  }

  Task AroundAnother() {
    co_await Await(*inner);
    trail += "after";
  }

  Task DeferAndCallTheUser() {
    co_await Defer();
    trail += "deferred";
    auto user_code = [this] {
      const EngineGuard may_call_back(scheduler());
      trail += ", called";
    };
    co_await OnApplicationThread(user_code);
  }

  std::array<ManualRequest, 3> children;
  Request* inner = nullptr;
  std::string trail;

 private:
  Task Note(Request& child, char letter) {
    co_await Await(child);
    trail += letter;
  }

  void Launch() override {
    Begin();
    FinishAfter((this->*body_)());
  }
  void Recycle() override {}

  Task (Schedule::*body_)();
};

class Scheduling : public testing::Test {
 protected:
  // With a real lock, so that a nested EngineGuard would show.
  Scheduler scheduler_{Threading::kMultiple, false};
  EngineGuard guard_{scheduler_};
};

TEST_F(Scheduling, AScheduleThatNeverWaitsCompletesAsItStarts) {
  Schedule schedule(scheduler_, &Schedule::Nothing);
  schedule.Start();
  EXPECT_FALSE(schedule.pending());
  EXPECT_TRUE(scheduler_.idle());
}

TEST_F(Scheduling, AStepRunsOnceAllItsDependenciesHaveEnded) {
  Schedule schedule(scheduler_, &Schedule::TwoAtOnceAndThenAThird);
  schedule.Start();
  schedule.children[2].Complete();
  schedule.children[1].Complete();
  EXPECT_EQ(schedule.trail, "");
  scheduler_.Test();
  EXPECT_EQ(schedule.trail, "b");
  EXPECT_FALSE(scheduler_.idle());
  schedule.children[0].Complete();
  scheduler_.Test();
  EXPECT_EQ(schedule.trail, "ba|c");
  EXPECT_FALSE(schedule.pending());
  EXPECT_TRUE(scheduler_.idle());
  for (const Request& child : schedule.children) EXPECT_FALSE(child.started());
}

TEST_F(Scheduling, AnErrorReachesEveryAncestorOnceTheOtherChildrenHaveEnded) {
  Schedule inner(scheduler_, &Schedule::TwoAtOnceAndThenAThird);
  Schedule outer(scheduler_, &Schedule::AroundAnother);
  outer.inner = &inner;
  inner.Start();
  outer.Start();
  inner.children[0].RecordError(Error(Fault::kPeerFailed, "rank 3 died"));
  inner.children[0].Complete();
  scheduler_.Test();
  EXPECT_TRUE(outer.pending());
  inner.children[1].Complete();
  inner.children[2].Complete();
  scheduler_.WaitUntil([&] { return !outer.pending(); });
  EXPECT_EQ(outer.trail, "after");
  EXPECT_EQ(FaultOf(outer.status()), Fault::kPeerFailed);
  EXPECT_EQ(MessageOf(outer.status()), "rank 3 died");
}

TEST_F(Scheduling, TheUsersCodeRunsInAWaitAndOutsideTheGate) {
  Schedule schedule(scheduler_, &Schedule::DeferAndCallTheUser);
  schedule.Start();
  EXPECT_EQ(schedule.trail, "");
  scheduler_.WaitUntil([&] { return !schedule.pending(); });
  EXPECT_EQ(schedule.trail, "deferred, called");
}

}  // namespace
}  // namespace tutti::core
