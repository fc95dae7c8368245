// What each collective may cost between hosts, by formulas from the algorithms' stated costs.

#include <gtest/gtest.h>

#include <bit>

#include "coll/ml/run/level.h"
#include "coll/ml/tuning/default_rules.h"
#include "tests/transport/sim/counted_call.h"

namespace tutti::core {
namespace {

using enum Collective;

struct Job {
  size_t ranks() const { return hosts * local; }
  // No algorithm needs fewer steps, if a host sends one message in each.
  size_t min_steps() const { return std::bit_width(hosts - 1); }

  size_t hosts;
  size_t local;  // The ranks of each host.
};

// What some host's link has to carry in one direction, whatever the algorithm.
size_t MinLinkBytes(Collective collective, size_t n, const Job& job) {
  if (collective == kBarrier) return 0;
  if (collective == kAllreduce) return 2 * n * (job.hosts - 1) / job.hosts;
  if (collective <= kExscan) return n;
  const size_t elsewhere = (job.ranks() - job.local) * n;
  return collective >= kAlltoall ? job.local * elsewhere : elsewhere;
}

size_t MaxSteps(Collective collective, size_t n, bool large, const Job& job) {
  const size_t windows = 2 * job.ranks() / kTransfersAtOnce;
  if (collective == kAlltoallv) return windows + job.min_steps();
  if (!large || collective == kBarrier) return 2 * job.min_steps();
  if (collective == kScan || collective == kExscan) return job.hosts;  // A chain.
  // Each further piece of a pipeline adds a step.
  const size_t pieces = (collective <= kExscan ? n : job.ranks() * n) / (64 << 10);
  return 2 * job.min_steps() + pieces;
}

size_t MaxPeers(Collective collective, bool large, const Job& job) {
  if (collective == kAlltoallv) return job.ranks();
  const bool has_root_for_all = collective >= kGather && collective <= kScatterv;
  if (has_root_for_all && (large || HasUnequalBlocks(collective))) return job.local + job.hosts;
  if (collective == kAlltoall && large) return job.local + job.hosts;
  // A root talks to other leaders for each piece.
  return job.local + kDefaultRadix * (large ? job.min_steps() : 2);
}

// A few copies of what a rank's own buffers hold; a lane of an alltoall also holds its neighbours'.
size_t MaxScratchBytes(Collective collective, size_t n, const Job& job) {
  constexpr size_t kFramesAndPackets = 160 << 10;
  constexpr size_t kBytesOfALane = 256 << 10;
  const size_t own = collective <= kExscan ? n : job.ranks() * n;
  return kFramesAndPackets + (collective == kAlltoall ? 9 * std::max(own, kBytesOfALane) : 4 * own);
}

void ExpectWithinBounds(const ClusterShape& shape, size_t large_block) {
  const std::vector<Place> places = Cluster(shape);
  const Job job = {static_cast<size_t>(shape.hosts), places.size() / shape.hosts};
  for (size_t i = 0; i < kGlobalCollectiveCount; ++i) {
    const auto collective = static_cast<Collective>(i);
    for (const bool large : {false, true}) {
      const size_t n = !large ? 8 : collective <= kExscan ? 1 << 20 : large_block;
      const Cost cost = CountCall(places, collective, n);
      SCOPED_TRACE(testing::Message() << NameOf(collective) << " of " << n << " B: " << cost);
      const size_t least = MinLinkBytes(collective, n, job);
      EXPECT_LE(cost.in(Scope::kNetwork).steps, MaxSteps(collective, n, large, job));
      EXPECT_LE(cost.link_bytes, large ? least * 5 / 4 : kDefaultRadix * least);
      EXPECT_LE(cost.peers, MaxPeers(collective, large, job));
      EXPECT_LE(cost.scratch_bytes, MaxScratchBytes(collective, n, job));
    }
  }
}

TEST(BetweenHosts, WithOneRankEach) { ExpectWithinBounds({.hosts = 23}, 32 << 10); }

TEST(BetweenHosts, With64RanksEach) {
  ExpectWithinBounds({.hosts = 5, .packages = 2, .cores = 8, .caches = 4}, 1 << 10);
}

TEST(BetweenHosts, ASmallCallTakesTwoStepsOn16HostsAndFiveOn1024) {
  for (const auto& [hosts, steps] : {std::pair{16, 2}, {1024, 5}}) {
    for (const Collective collective : {kBarrier, kBcast, kReduce, kAllreduce}) {
      EXPECT_LE(CountCall(Cluster({.hosts = hosts}), collective, 8).in(Scope::kNetwork).steps,
                steps)
          << NameOf(collective) << " on " << hosts << " hosts";
    }
  }
}

TEST(BetweenHosts, AHaloByAlltoallvTakesOneStep) {
  SimulatedJob job(Cluster({.hosts = 512}), DefaultSettings(), 1);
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
  EXPECT_EQ(job.network().traffic().in(Scope::kNetwork).steps, 1);
}

TEST(BetweenHosts, ASmallCallLeavesThroughARankNearTheDevice) {
  std::vector<Place> places = Cluster({.hosts = 5, .packages = 2, .cores = 4});
  for (Place& place : places) place.near_network = place.package == 1;
  for (const Collective collective : {kBarrier, kAllreduce, kScan, kAllgather, kAlltoall}) {
    const Cost cost = CountCall(places, collective, 8);
    EXPECT_GT(cost.in(Scope::kNetwork).messages, 0);
    EXPECT_EQ(cost.far_from_device, 0) << NameOf(collective);
  }
}

}  // namespace
}  // namespace tutti::core
