// What the collectives cost by their plans alone, for jobs too large to simulate. All ranks of a
// few hosts are planned: the first, the root's and the last.
#include <gtest/gtest.h>

#include <deque>

#include "coll/ml/algorithms/stages.h"
#include "coll/ml/plan/collective_passes.h"
#include "tests/transport/sim/counted_call.h"

namespace tutti::core {
namespace {

using enum Collective;

constexpr size_t kBoardBytes = Board::kMaxBlocks * Board::kBlockBytes;

class PlannedJob {
 public:
  explicit PlannedJob(const ClusterShape& cluster)
      : places_(Cluster(cluster)),
        layout_(places_, std::vector<Layout::Host>(cluster.hosts)),
        world_(CompactList::Iota(layout_.ranks())),
        shape_(ShapeOf(layout_, world_)),
        root_(shape_.ranks * 2 / 3) {
    const Tree tree(places_, Hierarchy::kAll);
    for (const int host : {0, places_[root_].host, cluster.hosts - 1}) {
      for (const int rank : layout_.NeighboursOf(host * shape_.ranks_per_host()))
        ranks_.emplace_back(tree, world_, layout_, rank);
    }
  }

  const Shape& shape() const { return shape_; }

  // Nothing for a collective that plans as it goes, or sends its blocks directly.
  std::optional<Cost> CostOf(Collective collective, size_t bytes) const {
    const Selection selection = SelectAhead({}, collective, bytes, shape_, /*reproducible=*/false);
    if (selection.choice.algorithm->run != RunPasses) return std::nullopt;
    const size_t piece =
        collective == kBarrier
            ? 1
            : std::min(bytes, MaxPieceBytes(selection.choice, shape_.ranks) / 4 * 4);
    const size_t pieces = collective == kBarrier ? 1 : bytes / piece;
    Cost cost = PieceCost(collective, piece, selection.network, pieces, {});
    if (collective != kBarrier && bytes % piece != 0)
      cost = PieceCost(collective, bytes % piece, selection.network, 1, cost);
    cost.crossings = selection.network.crossings;
    return cost;
  }

 private:
  struct Rank {
    Rank(const Tree& tree, const CompactList& world, const Layout& layout, int rank)
        : map(tree, Hierarchy::kAll, world, rank), grid(map, layout, Hierarchy::kAll, nullptr) {}

    RankMap map;
    HostGrid grid;
  };

  // Adds that of so many pieces to `cost`.
  Cost PieceCost(Collective collective, size_t bytes, const NetworkPlan& network, size_t pieces,
                 Cost cost) const {
    Cost most;
    Cost in;
    Cost out;
    for (const Rank& rank : ranks_) {
      if (rank.grid.member() == 0) in = out = {};
      PiecePlan plan = {
          .key = {bytes, Reduces(collective) ? 4U : 1U, IsRooted(collective) ? root_ : 0}};
      PiecePlanner planner(plan, collective, rank.map, rank.grid, network);
      PlanPasses(planner);
      size_t work = 0;
      int crossings = 0;
      for (const Pass& pass : plan.passes()) {
        work += WorkOf(pass);
        if (!pass.crosses_network) continue;
        ++crossings;
        for (const Pass::Reader& reader : pass.readers) out.link_bytes += reader.part.size();
        out.link_messages += pass.readers.size();
        for (const Pass::Source& source : pass.sources) {
          in.link_bytes += source.is_own ? 0 : source.place.size();
          in.link_messages += source.is_own ? 0 : 1;
        }
      }
      EXPECT_LE(crossings, network.crossings);
      // Beyond that, a piece has a line for each rank and no board holds it.
      if (shape_.ranks * kMinFragmentBytes <= kBoardBytes / 4) {
        EXPECT_LE(plan.room, kBoardBytes) << NameOf(collective) << " overflows a board";
      }
      most = {0, std::max({most.link_bytes, in.link_bytes, out.link_bytes}),
              std::max({most.link_messages, in.link_messages, out.link_messages}),
              std::max(most.work, work)};
    }
    return {0, cost.link_bytes + pieces * most.link_bytes,
            cost.link_messages + pieces * most.link_messages, cost.work + pieces * most.work};
  }

  std::vector<Place> places_;
  Layout layout_;
  CompactList world_;
  Shape shape_;
  int root_;
  std::deque<Rank> ranks_;
};

template <class Function>
void ForEachPlannedCall(const PlannedJob& job, const Function& function) {
  for (size_t i = 0; i < kGlobalCollectiveCount; ++i) {
    const auto collective = static_cast<Collective>(i);
    for (const size_t bytes : {size_t{8}, LargeBytes(collective, job.shape().ranks)}) {
      const std::optional<Cost> cost =
          collective == kBarrier && bytes != 8 ? std::nullopt : job.CostOf(collective, bytes);
      if (cost) function(collective, bytes, *cost);
    }
  }
}

void ExpectPlansWithinBounds(const ClusterShape& cluster) {
  const PlannedJob job(cluster);
  ForEachPlannedCall(job, [&](Collective collective, size_t bytes, const Cost& cost) {
    ExpectWithinBounds(cost, collective, bytes, cluster.hosts, job.shape().ranks_per_host());
  });
}

TEST(Plans, CountWhatASimulatedJobSends) {
  const ClusterShape cluster = {.hosts = 4, .packages = 2, .cores = 8};
  CountedJob simulated(Cluster(cluster));
  ForEachPlannedCall(PlannedJob(cluster), [&](Collective collective, size_t bytes,
                                              const Cost& planned) {
    const Cost cost = simulated.Count(collective, bytes);
    EXPECT_EQ(planned.link_bytes, cost.link_bytes) << NameOf(collective) << " of " << bytes;
    EXPECT_EQ(planned.link_messages, cost.link_messages) << NameOf(collective) << " of " << bytes;
    EXPECT_EQ(planned.work, cost.work) << NameOf(collective) << " of " << bytes;
  });
}

TEST(Plans, For64HostsWith64Ranks) {
  ExpectPlansWithinBounds({.hosts = 64, .packages = 2, .cores = 8, .caches = 4});
}
TEST(Plans, For1000HostsWith128Ranks) {
  ExpectPlansWithinBounds({.hosts = 1000, .packages = 2, .cores = 8, .caches = 8});
}

}  // namespace
}  // namespace tutti::core
