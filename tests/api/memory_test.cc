// What operations and communicators cost in memory. It replaces malloc, so no sanitizer can run it.
#include <malloc.h>

#include <array>
#include <cerrno>
#include <chrono>

#include "tests/api/rank.h"

namespace {

thread_local size_t allocations = 0;

}  // namespace

// operator new comes through these too.
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

#pragma GCC visibility push(default)
void* malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) noexcept {
  return ++allocations, __libc_calloc(count, bytes);
}
void* realloc(void* block, size_t bytes) noexcept {
  return ++allocations, __libc_realloc(block, bytes);
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = aligned_alloc(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}
#pragma GCC visibility pop
}

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

ptrdiff_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<ptrdiff_t>(heap.uordblks + heap.hblkhd);
}

class Memory : public RankTest {
 protected:
  void PollFor(std::chrono::milliseconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    while (std::chrono::steady_clock::now() < end) world_.TryProbe(kAnySource, kAnyTag);
  }

  // The connection that watches a neighbour advances only with the periodic tasks, every 100 ms. On
  // its first packet UCX makes a pool of 4 MiB, which must not pass for the growth under test.
  void FinishConnecting() {
    for (int step = 0; step < 3; ++step) {
      PollFor(110ms);
      world_.Run(Barrier());
    }
  }

  // Pools grow until they have met the worst order of arrival, which no warm-up can force. So this
  // looks for a stretch of rounds in which no rank allocates; an operation that does leaves none.
  bool BecomesFreeOfAllocation(const std::function<void()>& round) {
    for (int stretch = 0; stretch < 40; ++stretch) {
      const size_t before = allocations;
      for (int i = 0; i < 10; ++i) round();
      size_t made = allocations - before;
      world_.Run(Allreduce(kInPlace, made, kSum));
      if (made == 0) return true;
    }
    return false;
  }
};

TEST_F(Memory, TheCountSeesEveryKindOfAllocation) {
  struct alignas(256) Aligned {};
  EXPECT_FALSE(BecomesFreeOfAllocation([] { Iota(1); }));
  EXPECT_FALSE(BecomesFreeOfAllocation([] { const std::vector<Aligned> one(1); }));
}

TEST_F(Memory, WarmOperationsAllocateNothing) {
  const Operation<int> keep_right([](const int*, int*, size_t) {});
  for (const size_t count : {2, 1000, 100000}) {
    const Ints in(count * size_);
    Ints out(count * size_);
    const std::span block = std::span(in).first(count);
    const std::vector<size_t> counts(size_, count);
    const Datatype strided = Datatype::Vector(count / 2, 1, 2 * sizeof(int), Datatype::Of<int>());
    Request plan = world_.Plan(Allreduce(in, out, kSum));
    EXPECT_TRUE(BecomesFreeOfAllocation([&] {
      world_.Run(Allreduce(in, out, kSum));
      world_.Start(Bcast(out, last_)).Wait();
      plan.Start();
      plan.Wait();
      world_.Run(Barrier());
    })) << count;
    EXPECT_TRUE(BecomesFreeOfAllocation([&] {
      world_.Run(Allreduce(kInPlace, Buffer(out, 1, strided), kMax));
      world_.Run(Scan(in, out, keep_right));
      world_.Run(Gather(block, out, 0));
      world_.Run(Allgather(block, out));
      world_.Run(Alltoallv(in, {counts}, out, {counts}));
      world_.Run(ReduceScatter(kInPlace, out, counts, kSum));
    })) << count;
    EXPECT_TRUE(BecomesFreeOfAllocation([&] {
      std::array requests = {world_.Start(Receive(out, kAnySource)), world_.Start(Send(in, next_))};
      requests[0].OnCompletion([](const Receipt&, const Error*) {});
      WaitAll(requests);
    })) << count;
  }
}

TEST_F(Memory, TenThousandDuplicatesTakeTwoKibEachAtMost) {
  constexpr ptrdiff_t kDuplicates = 10000;
  std::vector<Communicator> alive;
  alive.reserve(kDuplicates);
  FinishConnecting();
  const ptrdiff_t before = HeapBytes();
  for (int i = 0; i < kDuplicates; ++i) {
    int value = rank_ == 0 ? i : -1;
    alive.emplace_back(world_.Duplicate()).Run(Bcast(value, 0));
    ASSERT_EQ(value, i);
  }
  EXPECT_LE(HeapBytes() - before, kDuplicates * 2048);
}

TEST_F(Memory, AFloodingRootLeavesASlowReceiversBounded) {
  FinishConnecting();
  for (const auto& [count, calls] : {std::pair(1, 40000), {100, 20000}, {2000, 3000}}) {
    Ints data(count);
    world_.Run(Barrier());
    const ptrdiff_t before = HeapBytes();
    // The receivers take in whatever comes, for long enough that the root could send it all.
    if (rank_ != 0) PollFor(150ms);
    for (int i = 0; i < calls; ++i) {
      data[0] = rank_ == 0 ? i : -1;
      world_.Run(Bcast(data, 0));
      ASSERT_EQ(data[0], i);
    }
    EXPECT_LT(HeapBytes() - before, 3 << 20) << count;
  }
}

}  // namespace
}  // namespace tutti::test
