#include "bench/case.h"

#include <array>

namespace tutti::core {

const char* NameOf(Placement placement) {
  return placement == Placement::kPacked ? "packed" : "spread";
}
const char* NameOf(Data data) { return data == Data::kWarm ? "warm" : "fresh"; }
const char* NameOf(Memory memory) { return memory == Memory::kPrivate ? "private" : "shared"; }

std::vector<GridAxis> HaloGrid(int ranks) {
  std::vector<GridAxis> grid;
  for (const int size : BalancedGrid(ranks, kHaloFaces / 2)) grid.push_back({size, true});
  return grid;
}

size_t Case::input_bytes() const {
  switch (collective) {
    using enum Collective;
    case kReduceScatterBlock:
    case kReduceScatter:
    case kScatter:
    case kScatterv:
    case kAlltoall:
    case kAlltoallv:
      return bytes * shape.ranks;
    case kNeighborAlltoall:
    case kNeighborAlltoallv:
      return bytes * kHaloFaces;
    default:
      return bytes;
  }
}

size_t Case::output_bytes() const {
  if (IsNeighborhood(collective)) return bytes * kHaloFaces;
  switch (collective) {
    using enum Collective;
    case kGather:
    case kGatherv:
    case kAllgather:
    case kAllgatherv:
    case kAlltoall:
    case kAlltoallv:
      return bytes * shape.ranks;
    default:
      return bytes;
  }
}

}  // namespace tutti::core
