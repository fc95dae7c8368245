// Sessions from a program's own bootstrap, for which the launcher's session carries the bytes.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <stdexcept>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

Bootstrap Over(Communicator& carrier) {
  return {carrier.rank(), carrier.size(), [&carrier](auto mine, auto all, auto sizes) {
            carrier.Run(Allgatherv(mine, all, {sizes}));
          }};
}

int SumOver(Communicator& communicator, int mine) {
  communicator.Run(Allreduce(kInPlace, mine, kSum));
  return mine;
}

size_t CountEntries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

#define EXPECT_FAILS(action, text)                \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, \
                      Thrown([&] { static_cast<void>(action); }, Error::Kind::kPeerFailed))

class OwnBootstrap : public RankTest {
 protected:
  void SetUp() override {
    if (size_ < 2) GTEST_SKIP();
  }
};

TEST_F(OwnBootstrap, SessionsComeAndGoAndLeaveNothing) {
  const auto run_one = [&] {
    Session session(Over(world_));
    EXPECT_EQ(session.world().rank(), rank_);
    EXPECT_EQ(SumOver(session.world(), rank_), rank_sum_);
  };
  run_one();
  const size_t descriptors = CountEntries("/proc/self/fd");
  for (int round = 0; round < 3; ++round) run_one();
  // The launcher's session may still be opening its connections.
  EXPECT_LT(CountEntries("/proc/self/fd"), descriptors + 3);
}

TEST_F(OwnBootstrap, SessionsLiveAtOnceAndKeepTheirMessagesApart) {
  Communicator backwards = world_.Split(0, -rank_);
  Session first(Over(world_));
  Session second(Over(backwards));
  EXPECT_EQ(second.world().rank(), last_ - rank_);
  std::vector<int, Allocator<int>> ones(100000, 1, first);
  std::vector<int, Allocator<int>> twos(100000, 2, second);
  // Each session gets the other's memory, and odd ranks start them in the other order.
  std::array<Request, 2> sums;
  for (const int which : {rank_ % 2, 1 - rank_ % 2}) {
    sums[which] = which == 0 ? first.world().Start(Allreduce(kInPlace, twos, kSum))
                             : second.world().Start(Allreduce(kInPlace, ones, kSum));
  }
  for (Request& sum : sums) sum.Wait();
  EXPECT_EQ(std::ranges::count(ones, size_), 100000);
  EXPECT_EQ(std::ranges::count(twos, 2 * size_), 100000);
}

TEST_F(OwnBootstrap, EachSessionHasItsOwnTimelineAndLog) {
  const std::string folder = testing::TempDir() + "sessions-" + std::to_string(getppid());
  setenv("TUTTI_TRACE", folder.c_str(), 1);
  setenv("TUTTI_RECORD", (folder + "/logs").c_str(), 1);
  Bootstrap bootstrap = Over(world_);
  bootstrap.name = "solver";
  for (int round = 0; round < 2; ++round) Session(bootstrap).world().Run(Barrier());
  unsetenv("TUTTI_TRACE");
  unsetenv("TUTTI_RECORD");
  for (const std::string session : {"/solver-1/rank-", "/solver-2/rank-"}) {
    const std::string file = session + std::to_string(rank_);
    EXPECT_TRUE(std::filesystem::exists(folder + file + ".json"));
    EXPECT_TRUE(std::filesystem::exists(folder + "/logs" + file + ".log"));
  }
}

TEST_F(OwnBootstrap, ABadOneIsRefused) {
  const auto gather_nothing = [](auto /*mine*/, auto /*all*/, auto /*sizes*/) {};
  EXPECT_REFUSED(Session({2, 2, gather_nothing}), "has rank 2 and size 2");
  EXPECT_REFUSED(Session(Bootstrap()), "has no allgather");
  EXPECT_REFUSED(Session({0, 1, gather_nothing, "a/b"}), "cannot hold a slash");

  Bootstrap misplaced = Over(world_);
  misplaced.rank = next_;
  EXPECT_EQ(Thrown([&] { Session{misplaced}; }, Error::Kind::kMismatch),
            "the bootstrap's allgather did not bring the bytes of rank 0 of " +
                std::to_string(size_) + " in that rank's place");

  for (const int failing_call : {1, 4, 8, 10}) {
    Bootstrap broken = Over(world_);
    broken.allgather = [calls = 0, failing_call, sound = broken.allgather](auto... spans) mutable {
      if (++calls == failing_call) throw std::runtime_error("no route");
      sound(spans...);
    };
    EXPECT_EQ(Thrown([&] { Session{broken}; }, Error::Kind::kSystem),
              "the bootstrap's allgather failed: no route");
  }
}

TEST_F(OwnBootstrap, AnAbortFailsOneSessionOnAllRanks) {
  Session doomed(Over(world_));
  if (rank_ == last_) doomed.Abort("no more data");
  EXPECT_FAILS(SumOver(doomed.world(), 1),
               "rank " + std::to_string(last_) + " aborted: no more data");
  EXPECT_EQ(SumOver(world_, 1), size_);
}

TEST_F(OwnBootstrap, ATimeoutNamesTheRankThatHasNotCalled) {
  Session session(Over(world_));
  if (rank_ != last_) {
    Request barrier = session.world().Start(Barrier());
    barrier.SetTimeout(100ms);
    const std::string message = Thrown([&] { barrier.Wait(); }, Error::Kind::kPeerFailed);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "timed out: Barrier #1 on world", message);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "rank " + std::to_string(last_) + " (host", message);
  }
  world_.Run(Barrier());
}

TEST_F(OwnBootstrap, ATimeoutHoldsForOneRunAlone) {
  Session session(Over(world_));
  int got = 0;
  Request receive = session.world().Plan(Receive(got, rank_));
  EXPECT_REFUSED(receive.SetTimeout(1s), "not active");
  receive.Start();
  EXPECT_REFUSED(receive.SetTimeout(0s), "must be positive");
  session.world().Run(Send(size_, rank_));
  receive.SetTimeout(100ms);
  receive.Wait();
  receive.Start();
  usleep(700000);
  EXPECT_FALSE(receive.Test());
  world_.Run(Barrier());
  receive.SetTimeout(1ms);
  EXPECT_FAILS(receive.Wait(), "receive on world (from rank");
}

TEST_F(OwnBootstrap, ARequestWithATimeoutFailsOnceItsPeerHasLeft) {
  Session session(Over(world_));
  if (rank_ == 0) return;
  int sum = 0;
  Request request = session.world().Start(Allreduce(rank_, sum, kSum));
  request.SetTimeout(24h);
  EXPECT_FAILS(request.Wait(), "rank 0 has left, but rank");
}

}  // namespace
}  // namespace tutti::test
