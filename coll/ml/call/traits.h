// What sets the collectives apart. All that is not an algorithm reads it from this table.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tutti::core {

// The APIs and the replay logs number them in this order, so a new one goes at the end.
enum class Collective : uint8_t {
  kBarrier,
  kBcast,
  kReduce,
  kAllreduce,
  kScan,
  kExscan,
  kReduceScatterBlock,
  kReduceScatter,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,  // And alltoallw: each block has its own type.
  kNeighborAllgather,
  kNeighborAllgatherv,
  kNeighborAlltoall,
  kNeighborAlltoallv,  // And its w form.
};

// Whose input goes to whom.
enum class DataFlow : uint8_t { kAmongAll, kToRoot, kFromRoot, kToHigherRanks, kAlongEdges };

// What a buffer holds: one block, or one for each rank or neighbour.
enum class Holds : uint8_t { kNothing, kOneBlock, kEqualBlocks, kUnequalBlocks };

struct CollectiveTraits {
  const char* name;      // In files and reports. MPI's names follow from it.
  const char* api_name;  // The function in <tutti/calls.h>.
  DataFlow flow;
  Holds input;
  Holds output;
  bool reduces;
  // Every rank knows the size of a block, or their mean. Otherwise rules see 0 bytes.
  bool sized;
};

// clang-format off
inline constexpr auto kCollectiveTraits = [] {
  using enum DataFlow;
  using enum Holds;
  return std::to_array<CollectiveTraits>({
    // name                  api_name              flow            input           output          reduces sized
    {"barrier",              "Barrier",            kAmongAll,      kNothing,       kNothing,       false, false},
    {"bcast",                "Bcast",              kFromRoot,      kNothing,       kOneBlock,      false, true},
    {"reduce",               "Reduce",             kToRoot,        kOneBlock,      kOneBlock,      true,  true},
    {"allreduce",            "Allreduce",          kAmongAll,      kOneBlock,      kOneBlock,      true,  true},
    {"scan",                 "Scan",               kAmongAll,      kOneBlock,      kOneBlock,      true,  true},
    {"exscan",               "Exscan",             kToHigherRanks, kOneBlock,      kOneBlock,      true,  true},
    {"reduce_scatter_block", "ReduceScatterBlock", kAmongAll,      kEqualBlocks,   kOneBlock,      true,  true},
    {"reduce_scatter",       "ReduceScatter",      kAmongAll,      kUnequalBlocks, kOneBlock,      true,  true},
    {"gather",               "Gather",             kToRoot,        kOneBlock,      kEqualBlocks,   false, true},
    {"gatherv",              "Gatherv",            kToRoot,        kOneBlock,      kUnequalBlocks, false, false},
    {"scatter",              "Scatter",            kFromRoot,      kEqualBlocks,   kOneBlock,      false, true},
    {"scatterv",             "Scatterv",           kFromRoot,      kUnequalBlocks, kOneBlock,      false, false},
    {"allgather",            "Allgather",          kAmongAll,      kOneBlock,      kEqualBlocks,   false, true},
    {"allgatherv",           "Allgatherv",         kAmongAll,      kOneBlock,      kUnequalBlocks, false, true},
    {"alltoall",             "Alltoall",           kAmongAll,      kEqualBlocks,   kEqualBlocks,   false, true},
    {"alltoallv",            "Alltoallv",          kAmongAll,      kUnequalBlocks, kUnequalBlocks, false, false},
    {"neighbor_allgather",   "NeighborAllgather",  kAlongEdges,    kOneBlock,      kEqualBlocks,   false, false},
    {"neighbor_allgatherv",  "NeighborAllgatherv", kAlongEdges,    kOneBlock,      kUnequalBlocks, false, false},
    {"neighbor_alltoall",    "NeighborAlltoall",   kAlongEdges,    kEqualBlocks,   kEqualBlocks,   false, false},
    {"neighbor_alltoallv",   "NeighborAlltoallv",  kAlongEdges,    kUnequalBlocks, kUnequalBlocks, false, false},
  });
}();
// clang-format on

inline constexpr size_t kCollectiveCount = kCollectiveTraits.size();
// So many come before the first neighbourhood collective.
inline constexpr size_t kGlobalCollectiveCount =
    static_cast<size_t>(Collective::kNeighborAllgather);

constexpr const CollectiveTraits& TraitsOf(Collective collective) {
  return kCollectiveTraits[static_cast<size_t>(collective)];
}

constexpr const char* NameOf(Collective collective) { return TraitsOf(collective).name; }
constexpr bool Reduces(Collective collective) { return TraitsOf(collective).reduces; }
constexpr bool IsSelectedBySize(Collective collective) { return TraitsOf(collective).sized; }

constexpr bool IsRooted(Collective collective) {
  const DataFlow flow = TraitsOf(collective).flow;
  return flow == DataFlow::kToRoot || flow == DataFlow::kFromRoot;
}

constexpr bool IsNeighborhood(Collective collective) {
  return TraitsOf(collective).flow == DataFlow::kAlongEdges;
}

// Then a rank's arguments say nothing about the sizes that the others pass.
constexpr bool HasUnequalBlocks(Collective collective) {
  const CollectiveTraits& traits = TraitsOf(collective);
  return traits.input == Holds::kUnequalBlocks || traits.output == Holds::kUnequalBlocks ||
         IsNeighborhood(collective);
}

constexpr bool Contributes(Collective collective, int rank, int root) {
  return TraitsOf(collective).flow != DataFlow::kFromRoot || rank == root;
}

[[gnu::always_inline]] constexpr bool GetsResult(Collective collective, int rank, int root) {
  const CollectiveTraits& traits = TraitsOf(collective);
  if (traits.flow == DataFlow::kToRoot) return rank == root;
  if (traits.flow == DataFlow::kToHigherRanks) return rank != 0;
  return traits.output != Holds::kNothing;
}

}  // namespace tutti::core
