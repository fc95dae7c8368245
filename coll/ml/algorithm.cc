#include "coll/ml/algorithm.h"

#include <algorithm>

#include "coll/ml/algorithms/allgather.h"
#include "coll/ml/algorithms/alltoall.h"
#include "coll/ml/algorithms/chain_bcast.h"
#include "coll/ml/algorithms/circulant.h"
#include "coll/ml/algorithms/direct_allreduce.h"
#include "coll/ml/algorithms/doubling_allreduce.h"
#include "coll/ml/algorithms/gather_scatter.h"
#include "coll/ml/algorithms/reduce_scatter.h"
#include "coll/ml/algorithms/scan.h"
#include "coll/ml/algorithms/trees.h"
#include "coll/ml/composition.h"

namespace tutti::core {
namespace {

using enum Collective;

constexpr bool kReordersRanks = false;

constexpr Algorithm kAlgorithms[] = {
    {kBarrier, "recursive_doubling", Barrier<RecursiveDoubling>, Cut::kNone},
    {kBarrier, "direct", Barrier<DirectAllreduce>, Cut::kNone},
    {kBarrier, "wide_tree", Barrier<TreeAllreduce<kWideRadix>>, Cut::kNone},

    {kBcast, "binomial", Bcast<TreeBcast<2>>, Cut::kMessage},
    {kBcast, "knomial", Bcast<TreeBcast<4>>, Cut::kMessage},
    {kBcast, "wide_tree", Bcast<TreeBcast<kWideRadix>>, Cut::kMessage},
    {kBcast, "chain", Bcast<ChainBcast>, Cut::kMessage},

    {kReduce, "binomial", Reduce<TreeReduce<2>>, Cut::kMessage},
    {kReduce, "knomial", Reduce<TreeReduce<4>>, Cut::kMessage},
    {kReduce, "wide_tree", Reduce<TreeReduce<kWideRadix>>, Cut::kMessage},
    {kReduce, "circulant", Reduce<CirculantReduce>, Cut::kMessage, kReordersRanks},

    {kAllreduce, "recursive_doubling", Allreduce<RecursiveDoubling>, Cut::kMessage},
    {kAllreduce, "halving_doubling", Allreduce<HalvingDoubling>, Cut::kMessage},
    {kAllreduce, "circulant", Allreduce<CirculantAllreduce>, Cut::kMessage, kReordersRanks},
    {kAllreduce, "direct", Allreduce<DirectAllreduce>, Cut::kMessage},
    {kAllreduce, "wide_tree", Allreduce<TreeAllreduce<kWideRadix>>, Cut::kMessage},

    {kScan, "doubling", DoublingScan, Cut::kMessage},
    {kScan, "chain", ChainScan, Cut::kMessage},
    {kExscan, "doubling", DoublingScan, Cut::kMessage},
    {kExscan, "chain", ChainScan, Cut::kMessage},

    {kReduceScatterBlock, "pairwise", PairwiseReduceScatter, Cut::kMessage, kReordersRanks},
    {kReduceScatterBlock, "reduces", ReduceEachBlock, Cut::kBlocks},
    {kReduceScatterBlock, "allreduce", ReduceScatterByAllreduce, Cut::kMessage},
    {kReduceScatter, "pairwise", PairwiseReduceScatter, Cut::kMessage, kReordersRanks},
    {kReduceScatter, "reduces", ReduceEachBlock, Cut::kBlocks},
    {kReduceScatter, "allreduce", ReduceScatterByAllreduce, Cut::kMessage},

    {kGather, "linear", LinearGather, Cut::kMessage},
    {kGather, "aggregate", AggregateGather, Cut::kMessage},
    {kGatherv, "linear", LinearGather, Cut::kMessage},
    {kScatter, "linear", LinearScatter, Cut::kMessage},
    {kScatter, "aggregate", AggregateScatter, Cut::kMessage},
    {kScatterv, "linear", LinearScatter, Cut::kMessage},

    {kAllgather, "pairwise", PairwiseAllgather, Cut::kMessage},
    {kAllgather, "aggregate", AggregateAllgather, Cut::kMessage},
    {kAllgather, "bcasts", BcastEachBlock, Cut::kBlocks},
    {kAllgatherv, "pairwise", PairwiseAllgather, Cut::kMessage},
    {kAllgatherv, "aggregate", AggregateAllgather, Cut::kMessage},
    {kAllgatherv, "bcasts", BcastEachBlock, Cut::kBlocks},

    {kAlltoall, "pairwise", PairwiseAlltoall, Cut::kMessage},
    {kAlltoall, "aggregate", AggregateAlltoall, Cut::kMessage},
    {kAlltoallv, "pairwise", PairwiseAlltoall, Cut::kMessage},
};

}  // namespace

std::span<const Algorithm> Algorithms() { return kAlgorithms; }

const Algorithm* FindAlgorithm(Collective collective, std::string_view name) {
  const Algorithm* found = std::ranges::find_if(kAlgorithms, [&](const Algorithm& algorithm) {
    return algorithm.collective == collective && algorithm.name == name;
  });
  return found == std::end(kAlgorithms) ? nullptr : found;
}

}  // namespace tutti::core
