#include "coll/ml/call/call.h"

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

const char* NameOf(CallForm form) {
  return std::array{"blocking", "nonblocking", "persistent"}.at(static_cast<size_t>(form));
}

CallSize MeasureUnequalBlocks(const Call& call, int ranks) {
  size_t length = 0;
  size_t total = 0;
  for (const Buffer* buffer : {&call.send, &call.receive}) {
    if (buffer->blocks.empty()) length = std::max(length, buffer->Bytes());
    for (const Datatype::Block& block : buffer->blocks) {
      length = std::max(length, block.count * block.type->size());
      total += block.count * block.type->size();
    }
  }
  return {length, IsSelectedBySize(call.collective) ? total / ranks : 0};
}

}  // namespace tutti::core
