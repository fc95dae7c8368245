// What the hierarchy promises at scale, counted on a simulated cluster of up to 64 hosts.
#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <numeric>

#include "base/hash.h"
#include "tests/transport/sim/simulated_job.h"

namespace tutti::core {
namespace {

constexpr int kPackages = 2;
constexpr int kCores = CORES_PER_PACKAGE;
constexpr size_t kLargeBytes = 1 << 20;

using Words = std::vector<uint32_t>;

size_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

class Scale {
 public:
  explicit Scale(int hosts)
      : job_(Cluster({hosts, kPackages, kCores}), DefaultSettings(), /*seed=*/hosts) {}

  int ranks() const { return job_.size(); }

  // Checks every rank's result, and prints and returns the traffic.
  const Traffic& Run(Collective collective, size_t bytes) {
    const size_t count = bytes / sizeof(uint32_t);
    const int root = ranks() * 2 / 3;
    // Rank r contributes the window that starts at word r.
    Words pool(count + ranks());
    for (size_t i = 0; i < pool.size(); ++i) pool[i] = HashCombine(bytes, i);
    const auto window = [&](int rank) { return Words(&pool[rank], &pool[rank] + count); };

    job_.network().ResetTraffic();
    std::vector<Words> buffers(ranks());
    std::vector<Request*> requests(ranks());
    for (int rank = 0; rank < ranks(); ++rank) {
      buffers[rank] = window(rank);
      const EngineGuard guard(job_.engine(rank).scheduler());
      requests[rank] = *job_.engine(rank).world().Start(CallOn(buffers[rank], collective, root));
    }
    EXPECT_EQ(job_.Finish(requests), absl::OkStatus());
    const Words expected = Reduces(collective) ? SumOfWindows(pool, count) : window(root);
    EXPECT_EQ(std::ranges::count(buffers, expected), ranks()) << NameOf(collective);
    Print(collective, bytes);
    return job_.network().traffic();
  }

 private:
  static Call CallOn(Words& buffer, Collective collective, int root) {
    Call call = {.collective = collective, .name = "scale"};
    if (collective == Collective::kBarrier) return call;
    call.receive = {buffer.data(), buffer.size(), &Datatype::Of(Element::kUint32)};
    if (IsRooted(collective)) call.root = root;
    call.in_place = Reduces(collective);
    if (Reduces(collective)) call.operation = &Operation::Of(Operator::kSum);
    return call;
  }

  Words SumOfWindows(const Words& pool, size_t count) const {
    Words sums(count, std::accumulate(pool.begin(), pool.begin() + ranks(), 0U));
    for (size_t i = 1; i < count; ++i) sums[i] = sums[i - 1] - pool[i - 1] + pool[i - 1 + ranks()];
    return sums;
  }

  void Print(Collective collective, size_t bytes) {
    const Traffic& traffic = job_.network().traffic();
    std::printf("%5d ranks %-9s %6zu B", ranks(), NameOf(collective), bytes);
    for (const Scope scope : {Scope::kCache, Scope::kHost, Scope::kNetwork}) {
      const Traffic::Tally& tally = traffic.in(scope);
      std::printf(" | %s: %zu steps, %zu messages, %zu B", NameOf(scope), tally.steps,
                  tally.messages, tally.bytes);
    }
    const Traffic::InAndOut busiest = traffic.busiest_host();
    std::printf(" | a host: %zu B in, %zu B out | a rank: %zu peers\n", busiest.bytes_in,
                busiest.bytes_out, traffic.max_peers());
  }

  SimulatedJob job_;
};

size_t Log2(int count) { return std::bit_width(static_cast<unsigned>(count - 1)); }

// A rank meets its own host's ranks, and beyond them a few for each doubling of the hosts.
size_t PeerLimit(int hosts) { return size_t{kPackages} * kCores + 4 * Log2(hosts); }

TEST(AtScale, StepsPeersAndMemoryGrowSlowlyWithTheHosts) {
  size_t last_bytes_per_rank = 0;
  for (const int hosts : {4, 16, 64}) {
    const size_t heap_before = HeapBytes();
    Scale scale(hosts);
    for (const auto collective :
         {Collective::kBarrier, Collective::kBcast, Collective::kAllreduce}) {
      const Traffic& traffic = scale.Run(collective, collective == Collective::kBarrier ? 0 : 8);
      EXPECT_GT(traffic.in(Scope::kNetwork).steps, 0);
      EXPECT_LE(traffic.in(Scope::kNetwork).steps, Log2(hosts)) << NameOf(collective);
      EXPECT_LE(traffic.max_peers(), PeerLimit(hosts)) << NameOf(collective);
    }
    const size_t bytes_per_rank = (HeapBytes() - heap_before) / scale.ranks();
    std::printf("%5d ranks hold %zu KiB each\n", scale.ranks(), bytes_per_rank >> 10);
    if (last_bytes_per_rank != 0) {
      EXPECT_LE(bytes_per_rank, 4 * last_bytes_per_rank) << "it grows faster than the job";
    }
    last_bytes_per_rank = bytes_per_rank;
  }
}

TEST(AtScale, ALargeMessageCrossesTheNetworkOncePerHost) {
  for (const int hosts : {7, 23, 64}) {
    Scale scale(hosts);
    const Traffic& bcast = scale.Run(Collective::kBcast, kLargeBytes);
    EXPECT_EQ(bcast.busiest_host().bytes_in, kLargeBytes);
    EXPECT_EQ(bcast.in(Scope::kNetwork).bytes, (hosts - 1) * kLargeBytes);

    const Traffic& allreduce = scale.Run(Collective::kAllreduce, kLargeBytes);
    // Slices that the hosts do not divide are rounded up.
    EXPECT_LT(allreduce.busiest_host().bytes_out, 2 * kLargeBytes + kLargeBytes / 100);
    EXPECT_LE(allreduce.max_peers(), PeerLimit(hosts));
  }
}

}  // namespace
}  // namespace tutti::core
