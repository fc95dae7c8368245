#include "request/completion.h"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <string>

#include "coll/sched/scheduled_completion.h"
#include "gtest/gtest.h"
#include "request/plain_requests.h"
#include "tests/request/manual_request.h"

namespace tutti::core {
namespace {

using enum CompletionCall::Scope;

// Completes one request in each pass of progress. Null stands for an idle pass.
struct Script final : ProgressSource {
  bool Poll() override {
    if (due.empty()) return false;
    ManualRequest* request = due.front();
    due.pop_front();
    if (request != nullptr) request->Complete();
    return request != nullptr;
  }

  std::deque<ManualRequest*> due;
};

// Adds its letter to a trail at each call.
class Marker final : public CompletionLayer {
 public:
  Marker(Completion& completion, char letter, std::string& trail)
      : CompletionLayer(completion), letter_(letter), trail_(trail) {}

  int Complete(CompletionCall call, Requests requests, std::span<int> indices) override {
    trail_ += letter_;
    return below().Complete(call, requests, indices);
  }

 private:
  char letter_;
  std::string& trail_;
};

// A layer is in force, so all eight calls must pass through one.
class EightCalls : public testing::Test {
 protected:
  EightCalls() {
    scheduler_.AddSource(script_);
    a_.Start();
    b_.Start();
  }

  int Poll(CompletionCall::Scope scope) {
    return completion_->Complete({scope, false}, all_, indices_);
  }
  int Wait(CompletionCall::Scope scope) {
    return completion_->Complete({scope, true}, all_, indices_);
  }

  Script script_;
  Scheduler scheduler_{Threading::kSerialized, false};
  EngineGuard guard_{scheduler_};
  ScheduledCompletion base_{scheduler_};
  Completion completion_{base_};
  std::string calls_;
  Marker plain_{completion_, '.', calls_};
  NullRequest null_;
  ManualRequest a_;
  ManualRequest inactive_;
  ManualRequest b_;
  std::array<Request*, 4> all_ = {&null_, &a_, &inactive_, &b_};
  std::array<int, 4> indices_{};
};

TEST_F(EightCalls, One) {
  script_.due = {nullptr, &a_, nullptr, nullptr, &b_};
  EXPECT_FALSE(completion_->Test(a_));
  EXPECT_TRUE(completion_->Test(a_));
  EXPECT_TRUE(completion_->Test(null_));
  completion_->Wait(inactive_);
  EXPECT_TRUE(b_.pending());
  completion_->Wait(b_);
  EXPECT_FALSE(b_.pending());
  EXPECT_EQ(calls_, ".....");
}

TEST_F(EightCalls, Any) {
  script_.due = {nullptr, &b_, nullptr, &a_};
  EXPECT_EQ(Poll(kAny), kNoneComplete);
  EXPECT_EQ(Poll(kAny), 1);
  EXPECT_EQ(indices_[0], 3);
  b_.Retire();
  EXPECT_EQ(Wait(kAny), 1);
  EXPECT_EQ(indices_[0], 1);
  a_.Retire();
  EXPECT_EQ(Poll(kAny), kNoneStarted);
  EXPECT_EQ(Wait(kAny), kNoneStarted);
}

TEST_F(EightCalls, All) {
  script_.due = {&b_, nullptr, &a_};
  EXPECT_EQ(Poll(kAll), kNoneComplete);
  Wait(kAll);
  EXPECT_FALSE(a_.pending());
  EXPECT_EQ(Poll(kAll), 0);
  EXPECT_EQ(completion_->Complete({kAll, false}, {}, {}), 0);
}

TEST_F(EightCalls, Some) {
  script_.due = {nullptr, nullptr, &b_, &a_};
  EXPECT_EQ(Poll(kSome), kNoneComplete);
  EXPECT_EQ(Wait(kSome), 1);
  EXPECT_EQ(indices_[0], 3);
  EXPECT_EQ(Poll(kSome), 2);
  EXPECT_EQ(indices_, (std::array{1, 3, 0, 0}));
  a_.Retire();
  b_.Retire();
  EXPECT_EQ(Wait(kSome), kNoneStarted);
}

TEST_F(EightCalls, LayersChainAndLeaveInAnyOrder) {
  std::string leaving = "abc";
  do {
    std::string trail;
    std::array<std::optional<Marker>, 3> layers;
    for (const char letter : {'a', 'b', 'c'})
      layers[letter - 'a'].emplace(completion_, letter, trail);
    std::string in_force = "cba";
    for (const char letter : leaving) {
      trail.clear();
      EXPECT_FALSE(completion_->Test(a_));
      EXPECT_EQ(trail, in_force);
      layers[letter - 'a'].reset();
      std::erase(in_force, letter);
    }
    EXPECT_EQ(completion_.operator->(), &plain_);
  } while (std::ranges::next_permutation(leaving).found);
}

}  // namespace
}  // namespace tutti::core
