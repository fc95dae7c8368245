#include "coll/ml/algorithms/table.h"

#include <algorithm>

#include "coll/ml/algorithms/allgather.h"
#include "coll/ml/algorithms/alltoall.h"
#include "coll/ml/algorithms/circulant.h"
#include "coll/ml/algorithms/direct_allreduce.h"
#include "coll/ml/algorithms/doubling_allreduce.h"
#include "coll/ml/algorithms/gather_scatter.h"
#include "coll/ml/algorithms/level_scan.h"
#include "coll/ml/algorithms/multi_tree.h"
#include "coll/ml/algorithms/multiplying_allreduce.h"
#include "coll/ml/algorithms/neighbors.h"
#include "coll/ml/algorithms/reduce_scatter.h"
#include "coll/ml/algorithms/relayed_blocks.h"
#include "coll/ml/algorithms/scan.h"
#include "coll/ml/algorithms/sliced_alltoall.h"
#include "coll/ml/algorithms/slices.h"
#include "coll/ml/algorithms/trees.h"
#include "coll/ml/run/composition.h"

namespace tutti::core {
namespace {

using enum Collective;
using enum Reach;

constexpr bool kReordersRanks = false;

constexpr Algorithm BySlices(Collective collective, Task (*run)(Fragment&), Cut cut) {
  return {.collective = collective,
          .name = "slices",
          .run = run,
          .cut = cut,
          .reach = kAllLevels,
          .by_slices = true};
}

constexpr Algorithm ByLevels(Collective collective) {
  return {.collective = collective,
          .name = "levels",
          .run = ScanByLevels,
          .cut = Cut::kMessage,
          .reach = kAllLevels,
          .scans_levels = true};
}

constexpr Algorithm kAlgorithms[] = {
    {kBarrier, "recursive_doubling", Barrier<RecursiveDoubling>, Cut::kNone},
    {kBarrier, "recursive_multiplying", Barrier<RecursiveMultiplying>, Cut::kNone, kAllLevels},
    {kBarrier, "direct", Barrier<DirectAllreduce>, Cut::kNone},
    {kBarrier, "wide_tree", Barrier<TreeAllreduce<kWideRadix>>, Cut::kNone},

    {kBcast, "binomial", Bcast<TreeBcast<2>>, Cut::kMessage},
    {kBcast, "knomial", Bcast<TreeBcast<4>>, Cut::kMessage},
    {kBcast, "wide_tree", Bcast<TreeBcast<kWideRadix>>, Cut::kMessage},
    {kBcast, "multi_tree", Bcast<MultiTreeBcast>, Cut::kMessage, kAllLevels},

    {kReduce, "binomial", Reduce<TreeReduce<2>>, Cut::kMessage},
    {kReduce, "knomial", Reduce<TreeReduce<4>>, Cut::kMessage},
    {kReduce, "wide_tree", Reduce<TreeReduce<kWideRadix>>, Cut::kMessage},
    {kReduce, "multi_tree", Reduce<MultiTreeReduce>, Cut::kMessage, kAllLevels, kReordersRanks},
    BySlices(kReduce, SlicedReduce, Cut::kMessage),

    {kAllreduce, "recursive_doubling", Allreduce<RecursiveDoubling>, Cut::kMessage},
    {kAllreduce, "recursive_multiplying", Allreduce<RecursiveMultiplying>, Cut::kMessage,
     kAllLevels},
    {kAllreduce, "halving_doubling", Allreduce<HalvingDoubling>, Cut::kMessage},
    {kAllreduce, "circulant", Allreduce<CirculantAllreduce>, Cut::kMessage, kLowerLevels,
     kReordersRanks},
    {kAllreduce, "direct", Allreduce<DirectAllreduce>, Cut::kMessage},
    {kAllreduce, "wide_tree", Allreduce<TreeAllreduce<kWideRadix>>, Cut::kMessage},
    BySlices(kAllreduce, SlicedAllreduce, Cut::kMessage),

    {kScan, "doubling", DoublingScan, Cut::kMessage, kNoLevel},
    {kScan, "chain", ChainScan, Cut::kMessage, kNoLevel},
    ByLevels(kScan),
    {kExscan, "doubling", DoublingScan, Cut::kMessage, kNoLevel},
    {kExscan, "chain", ChainScan, Cut::kMessage, kNoLevel},
    ByLevels(kExscan),

    {kReduceScatterBlock, "pairwise", PairwiseReduceScatter, Cut::kMessage, kNoLevel,
     kReordersRanks},
    {kReduceScatterBlock, "reduces", ReduceEachBlock, Cut::kBlocks},
    {kReduceScatterBlock, "allreduce", ReduceScatterByAllreduce, Cut::kMessage},
    BySlices(kReduceScatterBlock, SlicedReduceScatter, Cut::kAllBlocks),
    {kReduceScatter, "pairwise", PairwiseReduceScatter, Cut::kMessage, kNoLevel, kReordersRanks},
    {kReduceScatter, "reduces", ReduceEachBlock, Cut::kBlocks},
    {kReduceScatter, "allreduce", ReduceScatterByAllreduce, Cut::kMessage},
    BySlices(kReduceScatter, SlicedReduceScatter, Cut::kAllBlocks),

    {kGather, "linear", LinearGather, Cut::kMessage, kNoLevel},
    {kGather, "aggregate", AggregateGather, Cut::kMessage, kAllLevels},
    {kGatherv, "linear", LinearGather, Cut::kMessage, kNoLevel},
    {kGatherv, "aggregate", RelayedGatherv, Cut::kNone, kNoLevel},
    {kScatter, "linear", LinearScatter, Cut::kMessage, kNoLevel},
    {kScatter, "aggregate", AggregateScatter, Cut::kMessage, kAllLevels},
    {kScatterv, "linear", LinearScatter, Cut::kMessage, kNoLevel},
    {kScatterv, "aggregate", RelayedScatterv, Cut::kNone, kNoLevel},

    {kAllgather, "pairwise", PairwiseAllgather, Cut::kMessage, kNoLevel},
    {kAllgather, "aggregate", AggregateAllgather, Cut::kMessage},
    BySlices(kAllgather, SlicedAllgather, Cut::kAllBlocks),
    {kAllgatherv, "pairwise", PairwiseAllgather, Cut::kMessage, kNoLevel},
    {kAllgatherv, "aggregate", AggregateAllgather, Cut::kMessage},
    BySlices(kAllgatherv, SlicedAllgather, Cut::kAllBlocks),

    {kAlltoall, "pairwise", PairwiseAlltoall, Cut::kMessage, kNoLevel},
    {kAlltoall, "direct", DirectAlltoall, Cut::kAllBlocks, kNoLevel},
    BySlices(kAlltoall, SlicedAlltoall, Cut::kAllBlocks),
    {kAlltoallv, "pairwise", PairwiseAlltoall, Cut::kMessage, kNoLevel},

    {kNeighborAllgather, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
    {kNeighborAllgatherv, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
    {kNeighborAlltoall, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
    {kNeighborAlltoallv, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
};

// Stored files may name an algorithm that is gone. Such a name means the nearest one that remains.
struct FormerName {
  const char* name;
  const char* nearest;
};

constexpr FormerName kFormerNames[] = {
    {"chain", "binomial"},   {"circulant", "slices"}, {"bcasts", "slices"},
    {"aggregate", "slices"}, {"aggregate", "direct"},
};

const Algorithm* FindCurrent(Collective collective, std::string_view name) {
  const Algorithm* found = std::ranges::find_if(kAlgorithms, [&](const Algorithm& algorithm) {
    return algorithm.collective == collective && algorithm.name == name;
  });
  return found == std::end(kAlgorithms) ? nullptr : found;
}

}  // namespace

std::span<const Algorithm> Algorithms() { return kAlgorithms; }

const Algorithm* FindAlgorithm(Collective collective, std::string_view name) {
  const Algorithm* found = FindCurrent(collective, name);
  for (const FormerName& former : kFormerNames) {
    if (found == nullptr && name == former.name) found = FindCurrent(collective, former.nearest);
  }
  return found;
}

}  // namespace tutti::core
