#include "coll/ml/algorithms/table.h"

#include <algorithm>
#include <vector>

#include "coll/ml/algorithms/doubling_allreduce.h"
#include "coll/ml/algorithms/linear.h"
#include "coll/ml/algorithms/neighbors.h"
#include "coll/ml/algorithms/pairwise.h"
#include "coll/ml/algorithms/stages.h"

namespace tutti::core {
namespace {

using enum Collective;

constexpr Algorithm InStages(Collective collective, Task (*run)(Fragment&), Cut cut) {
  return {collective, "stages", run, cut, true};
}

// A collective's first algorithm also stands in for those that are gone.
constexpr Algorithm kAlgorithms[] = {
    InStages(kBarrier, RunPasses, Cut::kNone),
    InStages(kBcast, RunPasses, Cut::kMessage),
    {kBcast, "linear", Linear, Cut::kMessage},

    InStages(kReduce, RunPasses, Cut::kMessage),
    InStages(kAllreduce, RunPasses, Cut::kMessage),
    {kAllreduce, "recursive_doubling", RecursiveDoubling, Cut::kMessage},
    {kAllreduce, "halving_doubling", HalvingDoubling, Cut::kMessage},
    InStages(kScan, ScanInStages, Cut::kMessage),
    InStages(kExscan, ScanInStages, Cut::kMessage),
    InStages(kReduceScatterBlock, RunPasses, Cut::kAllBlocks),
    InStages(kReduceScatter, RunPasses, Cut::kAllBlocks),

    InStages(kGather, RunPasses, Cut::kAllBlocks),
    {kGather, "linear", Linear, Cut::kMessage},
    InStages(kGatherv, UnequalBlocksInStages, Cut::kNone),
    {kGatherv, "linear", Linear, Cut::kNone},
    InStages(kScatter, RunPasses, Cut::kAllBlocks),
    {kScatter, "linear", Linear, Cut::kMessage},
    InStages(kScatterv, UnequalBlocksInStages, Cut::kNone),
    {kScatterv, "linear", Linear, Cut::kNone},

    InStages(kAllgather, RunPasses, Cut::kAllBlocks),
    {kAllgather, "pairwise", PairwiseExchange, Cut::kMessage},
    InStages(kAllgatherv, RunPasses, Cut::kAllBlocks),
    {kAllgatherv, "pairwise", PairwiseExchange, Cut::kMessage},

    InStages(kAlltoall, RunPasses, Cut::kAllBlocks),
    {kAlltoall, "pairwise", PairwiseExchange, Cut::kMessage},
    InStages(kAlltoallv, UnequalBlocksInStages, Cut::kNone),
    {kAlltoallv, "pairwise", PairwiseExchange, Cut::kNone},

    {kNeighborAllgather, "direct", DirectToNeighbors, Cut::kNone},
    {kNeighborAllgatherv, "direct", DirectToNeighbors, Cut::kNone},
    {kNeighborAlltoall, "direct", DirectToNeighbors, Cut::kNone},
    {kNeighborAlltoallv, "direct", DirectToNeighbors, Cut::kNone},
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
             {{kBcast, kReduce}, {"binomial", "knomial", "wide_tree", "multi_tree"}},
             {{kBcast, kScan, kExscan}, {"chain"}},
             {{kReduce, kAllreduce}, {"circulant", "slices"}},
             {{kScan, kExscan}, {"doubling", "levels"}},
             {{kReduceScatterBlock, kReduceScatter},
              {"pairwise", "reduces", "allreduce", "slices"}},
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
