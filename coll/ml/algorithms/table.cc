#include "coll/ml/algorithms/table.h"

#include <algorithm>
#include <vector>

#include "coll/ml/algorithms/doubling_allreduce.h"
#include "coll/ml/algorithms/gather_scatter.h"
#include "coll/ml/algorithms/neighbors.h"
#include "coll/ml/algorithms/pairwise.h"
#include "coll/ml/algorithms/reduce_scatter.h"
#include "coll/ml/algorithms/scan.h"
#include "coll/ml/algorithms/stages.h"
#include "coll/ml/algorithms/trees.h"
#include "coll/ml/run/composition.h"

namespace tutti::core {
namespace {

using enum Collective;
using enum Reach;

constexpr bool kReordersRanks = false;

constexpr Algorithm InStages(Collective collective, Task (*run)(Fragment&), Cut cut) {
  return {collective, "stages", run, cut, kStages, kReordersRanks};
}

// A collective's first algorithm also stands in for those that are gone.
constexpr Algorithm kAlgorithms[] = {
    InStages(kBarrier, RunPasses, Cut::kNone),

    InStages(kBcast, RunPasses, Cut::kMessage),
    {kBcast, "binomial", Bcast<BinomialBcast>, Cut::kMessage},

    InStages(kReduce, RunPasses, Cut::kMessage),
    {kReduce, "binomial", Reduce<BinomialReduce>, Cut::kMessage},

    InStages(kAllreduce, RunPasses, Cut::kMessage),
    {kAllreduce, "recursive_doubling", Allreduce<RecursiveDoubling>, Cut::kMessage},
    {kAllreduce, "halving_doubling", Allreduce<HalvingDoubling>, Cut::kMessage},

    InStages(kScan, ScanInStages, Cut::kMessage),
    {kScan, "doubling", DoublingScan, Cut::kMessage, kNoLevel},
    InStages(kExscan, ScanInStages, Cut::kMessage),
    {kExscan, "doubling", DoublingScan, Cut::kMessage, kNoLevel},

    InStages(kReduceScatterBlock, RunPasses, Cut::kAllBlocks),
    {kReduceScatterBlock, "pairwise", PairwiseReduceScatter, Cut::kMessage, kNoLevel,
     kReordersRanks},
    {kReduceScatterBlock, "reduces", ReduceEachBlock, Cut::kBlocks},
    {kReduceScatterBlock, "allreduce", ReduceScatterByAllreduce, Cut::kMessage},
    InStages(kReduceScatter, RunPasses, Cut::kAllBlocks),
    {kReduceScatter, "pairwise", PairwiseReduceScatter, Cut::kMessage, kNoLevel, kReordersRanks},
    {kReduceScatter, "reduces", ReduceEachBlock, Cut::kBlocks},
    {kReduceScatter, "allreduce", ReduceScatterByAllreduce, Cut::kMessage},

    InStages(kGather, RunPasses, Cut::kAllBlocks),
    {kGather, "linear", LinearGather, Cut::kMessage, kNoLevel},
    InStages(kGatherv, UnequalBlocksInStages, Cut::kNone),
    {kGatherv, "linear", LinearGather, Cut::kNone, kNoLevel},
    InStages(kScatter, RunPasses, Cut::kAllBlocks),
    {kScatter, "linear", LinearScatter, Cut::kMessage, kNoLevel},
    InStages(kScatterv, UnequalBlocksInStages, Cut::kNone),
    {kScatterv, "linear", LinearScatter, Cut::kNone, kNoLevel},

    InStages(kAllgather, RunPasses, Cut::kAllBlocks),
    {kAllgather, "pairwise", PairwiseExchange, Cut::kMessage, kNoLevel},
    InStages(kAllgatherv, RunPasses, Cut::kAllBlocks),
    {kAllgatherv, "pairwise", PairwiseExchange, Cut::kMessage, kNoLevel},

    InStages(kAlltoall, RunPasses, Cut::kAllBlocks),
    {kAlltoall, "pairwise", PairwiseExchange, Cut::kMessage, kNoLevel},
    InStages(kAlltoallv, UnequalBlocksInStages, Cut::kNone),
    {kAlltoallv, "pairwise", PairwiseExchange, Cut::kNone, kNoLevel},

    {kNeighborAllgather, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
    {kNeighborAllgatherv, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
    {kNeighborAlltoall, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
    {kNeighborAlltoallv, "direct", DirectToNeighbors, Cut::kNone, kNoLevel},
};

struct FormerNames {
  std::vector<Collective> collectives;
  std::vector<const char*> names;
};

const Algorithm& FirstOf(Collective collective) {
  return *std::ranges::find(kAlgorithms, collective, &Algorithm::collective);
}

std::span<const Algorithm> FormerAlgorithms() {
  // Never destroyed: MPI_Finalize may run from an exit handler.
  static const std::vector<Algorithm>* const all = [] {
    auto* former = new std::vector<Algorithm>;
    for (const auto& [collectives, names] : std::vector<FormerNames>{
             {{kBarrier}, {"recursive_doubling"}},
             {{kBarrier, kAllreduce}, {"recursive_multiplying", "direct", "wide_tree"}},
             {{kBcast, kReduce}, {"knomial", "wide_tree", "multi_tree"}},
             {{kBcast, kScan, kExscan}, {"chain"}},
             {{kReduce, kAllreduce}, {"circulant", "slices"}},
             {{kScan, kExscan}, {"levels"}},
             {{kReduceScatterBlock, kReduceScatter}, {"slices"}},
             {{kAllgather, kAllgatherv}, {"aggregate", "bcasts", "slices"}},
             {{kAlltoall}, {"aggregate", "direct", "slices"}},
             {{kGather, kGatherv, kScatter, kScatterv, kNeighborAllgather, kNeighborAllgatherv,
               kNeighborAlltoall, kNeighborAlltoallv},
              {"aggregate"}}}) {
      for (const Collective collective : collectives) {
        for (const char* name : names) former->emplace_back(FirstOf(collective)).name = name;
      }
    }
    return former;
  }();
  return *all;
}

}  // namespace

std::span<const Algorithm> Algorithms() { return kAlgorithms; }

const Algorithm* FindAlgorithm(Collective collective, std::string_view name) {
  for (const std::span<const Algorithm> algorithms : {Algorithms(), FormerAlgorithms()}) {
    for (const Algorithm& algorithm : algorithms) {
      if (algorithm.collective == collective && algorithm.name == name) return &algorithm;
    }
  }
  return nullptr;
}

const Algorithm& Current(const Algorithm& algorithm) {
  return algorithm.run == FirstOf(algorithm.collective).run ? FirstOf(algorithm.collective)
                                                            : algorithm;
}

}  // namespace tutti::core
