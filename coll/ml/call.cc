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
                                                              "alltoallv"};

}  // namespace

const char* NameOf(Collective collective) { return kNames.at(static_cast<size_t>(collective)); }

std::optional<Collective> CollectiveNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Collective>(found - kNames.begin());
}

}  // namespace tutti::core
