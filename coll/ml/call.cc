#include "coll/ml/call.h"

#include <algorithm>
#include <array>

namespace tutti::core {
namespace {

constexpr std::array<const char*, kCollectiveCount> kNames = {"barrier",
                                                              "bcast",
                                                              "reduce",
                                                              "allreduce",
                                                              "scan",
                                                              "exscan",
                                                              "reduce_scatter_block",
                                                              "reduce_scatter",
                                                              "gather",
                                                              "gatherv",
                                                              "scatter",
                                                              "scatterv",
                                                              "allgather",
                                                              "allgatherv",
                                                              "alltoall",
                                                              "alltoallv",
                                                              "neighbor_allgather",
                                                              "neighbor_allgatherv",
                                                              "neighbor_alltoall",
                                                              "neighbor_alltoallv"};

}  // namespace

const char* NameOf(Collective collective) { return kNames.at(static_cast<size_t>(collective)); }

}  // namespace tutti::core
