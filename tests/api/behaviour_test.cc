// What the engine promises about order, progress and threads, as a program sees it.
#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

using Communicators = RankTest;

TEST_F(Communicators, TenDuplicatesAreOutstandingAmongOtherCollectives) {
  std::vector<Communicator> children;
  Ints sums(20, rank_);
  std::vector<Request> requests;
  for (int i = 0; i < 10; ++i) {
    auto [child, request] = world_.StartDuplicate();
    children.push_back(std::move(child));
    requests.push_back(std::move(request));
    requests.push_back(world_.Start(Allreduce(kInPlace, sums[i], kSum)));
  }
  WaitAll(requests);
  for (int turn = 0; turn < 10; ++turn) {
    const int i = (turn + 3 * rank_) % 10;
    sums[10 + i] = i;
    requests.push_back(children[i].Start(Allreduce(kInPlace, sums[10 + i], kSum)));
  }
  WaitAll(requests);
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(sums[i], rank_sum_);
    EXPECT_EQ(sums[10 + i], i * size_);
  }
}

TEST_F(Communicators, SplitOrdersByKeyAndLeavesOutTheColorless) {
  Communicator evens = world_.Split(rank_ % 2 == 0 ? 4 : kNoColor, -rank_);
  ASSERT_EQ(static_cast<bool>(evens), rank_ % 2 == 0);
  if (!evens) return;
  evens.SetName("evens");
  Ints members((size_ + 1) / 2);
  evens.Run(Allgather(rank_, members));
  for (int i = 0; i < evens.size(); ++i) EXPECT_EQ(members[i], 2 * (evens.size() - 1 - i));
}

TEST_F(Communicators, OperationsOutliveTheirCommunicatorTypeAndOperation) {
  Ints data(100000, 1);
  Request started;
  Request planned;
  {
    Communicator brief = world_.Split(0);
    const Datatype pairs = Datatype::Vector(1, 2, 0, Datatype::Of<int>());
    const Operation<int> add(
        [](const int* left, int* right, size_t count) {
          for (size_t i = 0; i < 2 * count; ++i) right[i] += left[i];
        },
        Order::kAny);
    planned = brief.Plan(Allreduce(kInPlace, Buffer(data, 50000, pairs), add));
    started = brief.Start(Allreduce(kInPlace, Buffer(data, 50000, pairs), add));
  }
  started.Wait();
  planned.Start();
  planned.Wait();
  EXPECT_TRUE(data == Ints(100000, size_ * size_));
}

using Progress = RankTest;

TEST_F(Progress, HundredsArePostedBeforeAnyPeerPostsOne) {
  if (rank_ != 0) ASSERT_TRUE(AwaitSignal("hundreds", 0));
  std::vector<Ints> data;
  std::vector<Request> requests;
  for (int i = 0; i < 400; ++i) {
    Ints& buffer = data.emplace_back(i % 10 < 2 ? 20000 : 1 + i, i + rank_);
    requests.push_back(i % 2 == 0 ? world_.Start(Bcast(buffer, 0))
                                  : world_.Start(Allreduce(kInPlace, buffer, kMin)));
  }
  Signal("hundreds");
  while (!requests.empty()) requests.pop_back();
  for (int i = 0; i < 400; ++i) EXPECT_TRUE(data[i] == Ints(data[i].size(), i)) << i;
}

TEST_F(Progress, PlansStartInAnyOrderAndReadTheirBuffersEachTime) {
  constexpr int kPlans = 6;
  std::vector<Ints> in;
  std::vector<Ints> out;
  std::vector<Request> plans;
  for (int i = 0; i < kPlans; ++i) {
    const size_t count = i % 2 == 0 ? 3 : 30000;
    plans.push_back(world_.Plan(Allreduce(in.emplace_back(count), out.emplace_back(count), kMax)));
  }
  for (int round = 0; round < 20; ++round) {
    for (int turn = 0; turn < kPlans; ++turn) {
      const int i = (turn + rank_ * round) % kPlans;
      std::ranges::fill(in[i], 100 * round + 10 * i + rank_);
      plans[i].Start();
    }
    WaitAll(plans);
    for (int i = 0; i < kPlans; ++i) {
      EXPECT_TRUE(out[i] == Ints(out[i].size(), 100 * round + 10 * i + last_));
    }
  }
}

TEST_F(Progress, ARankThatHasPostedAndSleepsHoldsNobodyUp) {
  for (const size_t count : {1, 300000}) {
    for (int sleeper = 0; sleeper < size_; ++sleeper) {
      const std::string name = std::to_string(count) + "-" + std::to_string(sleeper);
      // A new communicator, so that its set-up too must go on in the background.
      Communicator fresh = world_.Split(0, (rank_ + sleeper) % size_);
      Ints data(count, rank_);
      if (rank_ != sleeper) ASSERT_TRUE(AwaitSignal("posted" + name, sleeper));
      Request request = fresh.Start(Allreduce(kInPlace, data, kSum));
      Signal("posted" + name);
      for (int peer = 0; rank_ == sleeper && peer < size_; ++peer) {
        if (peer != sleeper) ASSERT_TRUE(AwaitSignal("done" + name, peer)) << name;
      }
      request.Wait();
      Signal("done" + name);
      EXPECT_TRUE(data == Ints(count, rank_sum_));
    }
  }
}

TEST_F(Progress, AUserOperationWaitsForTheProgramsThread) {
  std::atomic<int> strays = 0;
  const Operation<int> add(
      [&, thread = std::this_thread::get_id()](const int* left, int* right, size_t count) {
        if (std::this_thread::get_id() != thread) ++strays;
        for (size_t i = 0; i < count; ++i) right[i] += left[i];
      });
  Ints data(50000, rank_);
  Request request = world_.Start(Allreduce(kInPlace, data, add));
  // Time for the progress thread to take the work, if it would.
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  request.Wait();
  EXPECT_EQ(strays, 0);
  EXPECT_TRUE(data == Ints(50000, rank_sum_));
}

TEST_F(Progress, AnInexactSumHasTheSameBitsOnEveryRankWhoeverComesLast) {
  for (const size_t count : {7, 100000}) {
    std::vector<float> terms(count);
    for (size_t i = 0; i < count; ++i)
      terms[i] = 1.0F / static_cast<float>(3 + i % 97 + 11 * rank_);
    std::vector<float> reference(count);
    world_.Run(Allreduce(terms, reference, kSum));
    world_.Run(Bcast(reference, 0));
    for (int late = 0; late < size_; ++late) {
      std::vector<float> sum(count);
      if (rank_ == late) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      world_.Run(Allreduce(terms, sum, kSum));
      EXPECT_TRUE(sum == reference);
    }
  }
}

using Allocators = RankTest;

TEST_F(Allocators, SharedAndPrivateBuffersMix) {
  using SharedInts = std::vector<int, Allocator<int>>;
  for (const size_t count : {3, 300000}) {
    const SharedInts in(count, rank_, TheSession());
    SharedInts shared(count, 0, TheSession());
    Ints own(count);
    const std::span<int> out = rank_ % 2 == 0 ? std::span(shared) : std::span(own);
    world_.Run(Allreduce(in, out, kSum));
    EXPECT_EQ(std::ranges::count(out, rank_sum_), std::ssize(out));
  }
  EXPECT_THROW(Allocator<int>(TheSession()).allocate(SIZE_MAX / 2), std::bad_alloc);
}

using Threaded = RankTest;

TEST_F(Threaded, EachThreadHasItsOwnCommunicator) {
  const Operation<int> add([](const int* left, int* right, size_t count) {
    for (size_t i = 0; i < count; ++i) right[i] += left[i];
  });
  std::vector<std::jthread> threads;
  for (int id = 0; id < 3; ++id) {
    threads.emplace_back([&, id, mine = world_.Duplicate()]() mutable {
      for (int round = 0; round < 30; ++round) {
        Ints data(round % 5 == 0 ? 20000 : 2, id);
        int got = -1;
        std::array requests = {mine.Start(Allreduce(kInPlace, data, round % 2 == 0 ? add : kSum)),
                               world_.Start(Receive(got, previous_, id)),
                               world_.Start(Send(round, next_, id))};
        WaitAll(requests);
        EXPECT_EQ(got, round);
        mine = mine.Duplicate();
        mine.Run(Bcast(data, round % size_));
        EXPECT_TRUE(data == Ints(data.size(), id * size_));
      }
    });
  }
}

TEST_F(Threaded, AnotherThreadKeepsAPromise) {
  auto [request, promise] = TheSession().StartGeneralized();
  int result = 0;
  const std::jthread worker([&result, kept = std::move(promise)]() mutable {
    result = 42;
    kept.Fulfil();
  });
  request.Wait();
  EXPECT_EQ(result, 42);
}

}  // namespace
}  // namespace tutti::test
