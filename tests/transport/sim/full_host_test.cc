// What each collective may cost on one host of 2 packages x 8 caches x 8 cores.
#include <gtest/gtest.h>

#include "tests/transport/sim/counted_call.h"
#include "tests/transport/sim/simulated_job.h"

namespace tutti::core {
namespace {

constexpr size_t kRanks = 128;
constexpr size_t kLevels = 3;
constexpr size_t kLog2Ranks = 7;
constexpr size_t kNeighbours = 7 + 7 + 1;  // In a rank's cache, package and host.

struct Bound {
  size_t steps;
  size_t rank_bytes;
  size_t bytes_between_packages;
  size_t scratch_bytes;
};

// `n` is the size of the message or of a block. A small call goes through leaders, which handle
// their neighbours' data; a large reduction is shared by all ranks.
Bound BoundFor(Collective collective, size_t n, bool large) {
  using enum Collective;
  const size_t all = kRanks * n;
  const size_t reducer = large ? 2 * n : kNeighbours * n;
  switch (collective) {
    case kBarrier:
      return {2 * kLevels - 1, 0, 0, 0};
    case kBcast:  // What the root "sends" to its neighbours, it writes once.
      return {large ? 3 * kLevels : kLevels, kNeighbours * n, n, 0};
    case kReduce:
      return {large ? 2 * kLevels : kLevels, reducer, large ? 3 * n / 2 : n, 3 * n};
    case kAllreduce:
      return {large ? 2 * kLevels : 2 * kLevels - 1, reducer, 2 * n, 2 * n};
    case kScan:
    case kExscan:
      return {kLog2Ranks + 1, (kLog2Ranks + 1) * n, all, 3 * n};
    case kGather:
    case kGatherv:
    case kScatter:
    case kScatterv:
      return {kLevels, all, all / 2, all};
    case kAlltoall:
      return {kLevels, large ? all : kLevels * all, kRanks * all / 2, 8 * all};
    case kAlltoallv:  // A window of 64 transfers, in each of three scopes.
      return {kLevels * 2 * kRanks / 64, all, kRanks * all / 2, all};
    default:  // Allgather and reduce-scatter.
      return {kLevels, all, all, 2 * all};
  }
}

TEST(OnAFullHost, EveryCollectiveStaysWithinItsStepsBytesAndScratch) {
  constexpr size_t kCoroutineFrames = 48 << 10;
  const std::vector<Place> places = Cluster({.packages = 2, .cores = 8, .caches = 8});
  for (size_t i = 0; i < kGlobalCollectiveCount; ++i) {
    const auto collective = static_cast<Collective>(i);
    const size_t large = (256 << 10) / (collective >= Collective::kReduceScatterBlock ? kRanks : 1);
    for (const size_t bytes : {size_t{8}, large}) {
      const Cost cost = CountCall(places, collective, bytes);
      const Bound bound = BoundFor(collective, bytes, bytes == large);
      SCOPED_TRACE(testing::Message() << NameOf(collective) << " of " << bytes << " B: " << cost);
      EXPECT_LE(cost.steps(), bound.steps);
      EXPECT_LE(cost.rank_bytes, bound.rank_bytes);
      EXPECT_LE(cost.in(Scope::kHost).bytes, bound.bytes_between_packages);
      EXPECT_LE(cost.scratch_bytes, bound.scratch_bytes + kCoroutineFrames);
    }
  }
}

TEST(OnAFullHost, ASmallAllreduceCrossesPackagesOnceAndPollsFewPeers) {
  const std::vector<Place> places = Cluster({.packages = 2, .cores = 8, .caches = 8});
  for (const Collective collective : {Collective::kBarrier, Collective::kAllreduce}) {
    const Cost cost = CountCall(places, collective, 8);
    EXPECT_EQ(cost.in(Scope::kHost).steps, 1);
    EXPECT_LE(cost.peers, kNeighbours);
  }
}

}  // namespace
}  // namespace tutti::core
