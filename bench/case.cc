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

size_t Case::BytesOf(Holds contents) const {
  if (contents < Holds::kEqualBlocks) return bytes;
  return bytes * (IsNeighborhood(collective) ? kHaloFaces : shape.ranks);
}

}  // namespace tutti::core
