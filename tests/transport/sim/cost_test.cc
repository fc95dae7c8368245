// What each collective costs on simulated hosts, which run the algorithms that real ones do.
#include <gtest/gtest.h>
#include <malloc.h>

#include "tests/transport/sim/counted_call.h"

namespace tutti::core {
namespace {

using enum Collective;

// Calls whose buffers would come to more than this in the whole job are only planned; see
// plan_test.
constexpr size_t kMaxJobBytes = size_t{640} << 20;

void ExpectAllWithinBounds(const ClusterShape& shape) {
  const std::vector<Place> places = Cluster(shape);
  CountedJob job(places);
  for (size_t i = 0; i < kGlobalCollectiveCount; ++i) {
    const auto collective = static_cast<Collective>(i);
    for (const size_t bytes : {size_t{8}, LargeBytes(collective, places.size())}) {
      const size_t own = collective >= kReduceScatterBlock && !IsRooted(collective)
                             ? bytes * places.size()
                             : bytes;
      if (2 * own * places.size() > kMaxJobBytes || (collective == kBarrier && bytes != 8))
        continue;
      ExpectWithinBounds(job.Count(collective, bytes), collective, bytes, shape.hosts,
                         places.size() / shape.hosts);
      if (IsSelectedBySize(collective)) {
        EXPECT_EQ(job.traffic().messages_within_hosts(), 0)
            << NameOf(collective) << " ran out of room";
      }
    }
  }
}

TEST(Costs, OnAFullHost) { ExpectAllWithinBounds({.packages = 2, .cores = 8, .caches = 8}); }
TEST(Costs, On23HostsWithOneRankEach) { ExpectAllWithinBounds({.hosts = 23}); }
TEST(Costs, On4HostsWith128Ranks) {
  ExpectAllWithinBounds({.hosts = 4, .packages = 2, .cores = 8, .caches = 8});
}
TEST(AtScale, On64HostsWith64Ranks) {
  ExpectAllWithinBounds({.hosts = 64, .packages = 2, .cores = 8, .caches = 4});
}

TEST(BetweenHosts, ASmallCallCrossesOnceAmong16HostsAndTwiceAmong256) {
  for (const auto& [hosts, crossings] : {std::pair{16, 1}, {256, 2}}) {
    CountedJob job(Cluster({.hosts = hosts, .cores = 4}));
    for (const Collective collective : {kBarrier, kBcast, kReduce, kAllreduce})
      EXPECT_EQ(job.Count(collective, 8).crossings, crossings)
          << NameOf(collective) << " on " << hosts;
    EXPECT_LE(job.traffic().max_peers(), 8 * crossings);
  }
}

TEST(BetweenHosts, ALargeScanPutsAtMostThreeCopiesOnALink) {
  constexpr size_t kBytes = 2 << 20;
  CountedJob job(Cluster({.hosts = 100}));
  EXPECT_LE(job.Count(kScan, kBytes).link_bytes, 3 * kBytes);
}

TEST(BetweenHosts, ARanksMemoryGrowsSlowlyWithTheHosts) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const auto bytes_per_rank = [&](int hosts) {
    const size_t before = heap_bytes();
    CountedJob job(Cluster({.hosts = hosts, .cores = 4}));
    for (const Collective collective : {kBarrier, kBcast, kAllreduce}) job.Count(collective, 8);
    return (heap_bytes() - before) / job.job().size();
  };
  const size_t on_4_hosts = bytes_per_rank(4);
  EXPECT_LE(bytes_per_rank(64), 2 * on_4_hosts);
}

TEST(BetweenHosts, AHaloByAlltoallvTakesOneStep) {
  SimulatedJob job(Cluster({.hosts = 512}), DefaultSettings(), std::nullopt);
  const std::vector<GridAxis> grid(3, {8, true});
  const Datatype& type = Datatype::Of(Element::kInt32);
  std::vector<std::array<int, 7>> values(job.size());  // A rank's own, and then its neighbours'.
  std::vector<Request*> requests;
  for (int rank = 0; rank < job.size(); ++rank) {
    std::vector<Datatype::Block> out(job.size(), {0, 0, &type});
    std::vector<Datatype::Block> in = out;
    values[rank] = {rank};
    for (ptrdiff_t offset = 0; const int peer : NeighborsOnGrid(grid, rank)) {
      out[peer].count = 1;
      in[peer] = {offset += sizeof(int), 1, &type};
    }
    const EngineGuard guard(job.engine(rank).scheduler());
    requests.push_back(
        *job.engine(rank).world().Start({.collective = kAlltoallv,
                                         .send = {.base = &values[rank], .blocks = out},
                                         .receive = {.base = &values[rank], .blocks = in},
                                         .name = "halo"}));
  }
  ASSERT_EQ(job.Finish(requests), absl::OkStatus());
  EXPECT_TRUE(std::ranges::equal(std::span(values[77]).subspan(1), NeighborsOnGrid(grid, 77)));
  EXPECT_EQ(job.network().now() / SimulatedNetwork::kLockstep, 1);
}

TEST(BetweenHosts, ASmallCallLeavesThroughRanksNearTheDevice) {
  std::vector<Place> places = Cluster({.hosts = 5, .packages = 2, .cores = 8});
  for (Place& place : places) place.near_network = place.package == 1;
  CountedJob job(places);
  for (const Collective collective : {kBarrier, kBcast, kAllreduce, kScan, kAllgather}) {
    EXPECT_GT(job.Count(collective, 8).link_messages, 0);
    EXPECT_EQ(job.traffic().far_from_device(), 0) << NameOf(collective);
  }
}

}  // namespace
}  // namespace tutti::core
