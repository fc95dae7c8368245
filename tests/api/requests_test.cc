#include <array>
#include <optional>
#include <thread>
#include <tuple>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

using Messages = RankTest;

TEST_F(Messages, MatchByTagAndThenInOrder) {
  const Ints values = {1, 2, 3};
  std::array sends = {world_.Start(Send(values[0], next_, 5)),
                      world_.Start(Send(values[1], next_, 6)),
                      world_.Start(Send(values[2], next_, 5))};
  Ints got(3);
  world_.Run(Receive(got[0], previous_, 6));
  EXPECT_EQ(world_.Run(Receive(got[1], previous_, kAnyTag)).tag, 5);
  EXPECT_EQ(world_.Run(Receive(got[2], kAnySource, 5)).source, previous_);
  EXPECT_EQ(got, (Ints{2, 1, 3}));
  WaitAll(sends);
}

TEST_F(Messages, ProbeTellsTheSizeInTheCommunicatorsOwnRanks) {
  Communicator reversed = world_.Split(0, -rank_);
  EXPECT_FALSE(world_.TryProbe(kAnySource, kAnyTag));
  const Ints message = Iota(50000 + rank_);
  const Request send = reversed.Start(Send(message, last_ - next_, 9));
  const Receipt seen = reversed.Probe(kAnySource, kAnyTag);
  EXPECT_EQ(seen.source, last_ - previous_);
  EXPECT_FALSE(world_.TryProbe(kAnySource, kAnyTag));
  Ints got(60000);
  EXPECT_EQ(reversed.Run(Receive(got, seen.source, seen.tag)).bytes, seen.bytes);
  got.resize(seen.bytes / sizeof(int));
  EXPECT_EQ(got, Iota(50000 + previous_));
}

TEST_F(Messages, TooLongAMessageFailsAndStaysInsideTheBuffer) {
  for (const size_t count : {4, 40000}) {
    const Ints message = Iota(count);
    const Request send = world_.Start(Send(message, next_));
    Ints got(count, -1);
    const auto receive = [&] { world_.Run(Receive(std::span(got).first(count - 1), previous_)); };
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "bytes", Thrown(receive, Error::Kind::kTruncated));
    EXPECT_EQ(got.back(), -1);
  }
}

TEST_F(Messages, NobodyCompletesAtOnce) {
  int value = 7;
  world_.Run(Send(value, kNobody));
  EXPECT_EQ(world_.Run(Receive(value, kNobody)).bytes, 0U);
  EXPECT_EQ(value, 7);
}

TEST_F(Messages, PlansStartAgainAfterACancel) {
  int in = 0;
  int out = -1;
  std::array plans = {world_.Plan(Receive(out, previous_)), world_.Plan(Send(in, next_))};
  plans[0].Start();
  EXPECT_REFUSED(plans[0].Start(), "is active");
  plans[0].Cancel();
  EXPECT_TRUE(plans[0].Wait().cancelled);
  world_.Run(Barrier());
  for (; in < 3; ++in) {
    for (Request& plan : plans) plan.Start();
    WaitAll(plans);
    EXPECT_EQ(out, in);
    EXPECT_FALSE(plans[0].receipt().cancelled);
  }
}

using Requests = RankTest;

TEST_F(Requests, DestroyingOneLeavesItsBufferAlone) {
  int abandoned = -1;
  int sum = 0;
  {
    const Request receive = world_.Start(Receive(abandoned, previous_));
    const Request reduction = world_.Start(Allreduce(rank_, sum, kSum));
  }
  EXPECT_EQ(sum, rank_sum_);
  world_.Run(Barrier());
  const Request send = world_.Start(Send(rank_, next_));
  int got = -1;
  world_.Run(Receive(got, previous_));
  EXPECT_EQ(got, previous_);
  EXPECT_EQ(abandoned, -1);
}

TEST_F(Requests, OnlyAPlanStarts) {
  Request once = world_.Start(Barrier());
  EXPECT_REFUSED(once.Start(), "not persistent");
  once.Wait();
  EXPECT_FALSE(once.active());
  EXPECT_TRUE(once.Test());
  EXPECT_REFUSED(once.Start(), "not persistent");
  EXPECT_REFUSED(Request().Start(), "not persistent");
}

TEST_F(Requests, ACallbackRunsOnceOnThisThreadBeforeTheWaitReturns) {
  int sum = 0;
  Ints seen;
  Request plan = world_.Plan(Allreduce(rank_, sum, kSum));
  const auto note = [&, thread = std::this_thread::get_id()](const Receipt&, const Error* failure) {
    EXPECT_EQ(failure, nullptr);
    EXPECT_EQ(std::this_thread::get_id(), thread);
    seen.push_back(sum);
  };
  EXPECT_REFUSED(plan.OnCompletion(note), "not active");
  for (size_t run = 1; run <= 2; ++run) {
    plan.Start();
    plan.OnCompletion(note);
    EXPECT_REFUSED(plan.OnCompletion(note), "has a callback already");
    plan.Wait();
    EXPECT_EQ(seen, Ints(run, rank_sum_));
  }
}

TEST_F(Requests, ACallbackMaySendAndMayDestroyItsRequest) {
  int question = -1;
  int answer = -1;
  Request reply;
  Request listening = world_.Start(Receive(question, kAnySource, 1));
  listening.OnCompletion([&](const Receipt& receipt, const Error*) {
    listening = Request();
    reply = world_.Start(Send(question, receipt.source, 2));
  });
  const Request asking = world_.Start(Send(rank_, next_, 1));
  world_.Run(Receive(answer, next_, 2));
  EXPECT_EQ(answer, rank_);
  while (question == -1 || listening.active()) world_.TryProbe(rank_, 0);
}

TEST_F(Requests, ACallbackCannotTakeARequestFromTheCallThatItRunsIn) {
  int never = 0;
  std::vector<Request> requests;
  requests.push_back(world_.Start(Receive(never, kAnySource)));
  requests.push_back(world_.Start(Barrier()));
  requests[1].OnCompletion([&](const Receipt&, const Error*) {
    EXPECT_REFUSED(requests[1].Wait(), "has it already");
    requests.resize(100);  // Moving and cancelling are allowed.
    requests[0].Cancel();
  });
  WaitAll(requests);
  EXPECT_TRUE(requests[0].receipt().cancelled);
}

class Generalized : public RankTest {
 protected:
  Generalized() {
    for (size_t i = 1; i < 4; ++i)
      std::tie(requests_[i], promises_[i]) = TheSession().StartGeneralized();
  }

  std::array<Request, 4> requests_;  // The first is never active.
  std::array<Promise, 4> promises_;
  std::array<size_t, 4> indices_{};
};

TEST_F(Generalized, Any) {
  EXPECT_FALSE(requests_[1].Test());
  EXPECT_EQ(TestAny(requests_), std::nullopt);
  promises_[2].Fulfil();
  EXPECT_EQ(TestAny(requests_), 2U);
  promises_[3].Fulfil();
  EXPECT_EQ(WaitAny(requests_), 3U);
  promises_[1].Fulfil();
  EXPECT_TRUE(requests_[1].Test());
  EXPECT_EQ(WaitAny(requests_), std::nullopt);
  EXPECT_REFUSED(promises_[1].Fulfil(), "not open");
}

TEST_F(Generalized, SomeAndAll) {
  EXPECT_TRUE(TestSome(requests_, indices_).empty());
  promises_[1].Fulfil();
  promises_[3].Fulfil();
  EXPECT_FALSE(TestAll(requests_));
  EXPECT_REFUSED(WaitSome(requests_, std::span(indices_).first(3)), "must have room for 4");
  const std::span<size_t> done = WaitSome(requests_, indices_);
  EXPECT_EQ(Ints(done.begin(), done.end()), (Ints{1, 3}));
  promises_[2].Fulfil();
  EXPECT_TRUE(TestAll(requests_));
  EXPECT_TRUE(WaitSome(requests_, indices_).empty());
}

TEST_F(Generalized, FailuresAreReportedOneAtATime) {
  std::string told;
  requests_[2].OnCompletion([&](const Receipt&, const Error* failure) { told = failure->what(); });
  promises_[1].Fulfil();
  promises_[2].Fail("no disk");
  promises_[3] = Promise();
  const auto wait = [&] { WaitAll(requests_); };
  EXPECT_EQ(Thrown(wait, Error::Kind::kSystem), "no disk");
  EXPECT_EQ(told, "no disk");
  EXPECT_TRUE(requests_[1].active());
  EXPECT_EQ(Thrown(wait, Error::Kind::kSystem), "a promise was destroyed while still open");
  wait();
  EXPECT_FALSE(requests_[1].active());
}

}  // namespace
}  // namespace tutti::test
