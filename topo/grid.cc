#include "topo/grid.h"

#include <algorithm>

namespace tutti::core {
namespace {

// Takes the smallest first size that leaves a way to go on. Empty if no sizes up to `limit` do.
std::vector<int> SizesUpTo(int limit, int ranks, int dimensions) {
  if (dimensions == 1) return ranks <= limit ? std::vector{ranks} : std::vector<int>();
  for (int size = 1; size <= std::min(limit, ranks); ++size) {
    if (ranks % size != 0) continue;
    std::vector<int> sizes = SizesUpTo(size, ranks / size, dimensions - 1);
    if (sizes.empty()) continue;
    sizes.insert(sizes.begin(), size);
    return sizes;
  }
  return {};
}

}  // namespace

std::vector<int> BalancedGrid(int ranks, int dimensions) {
  return SizesUpTo(ranks, ranks, dimensions);
}

std::vector<int> CoordinatesOf(std::span<const GridAxis> grid, int rank) {
  std::vector<int> coordinates(grid.size());
  for (size_t axis = grid.size(); axis-- > 0; rank /= grid[axis].size)
    coordinates[axis] = rank % grid[axis].size;
  return coordinates;
}

std::vector<int> NeighborsOnGrid(std::span<const GridAxis> grid, int rank) {
  const std::vector<int> coordinates = CoordinatesOf(grid, rank);
  std::vector<int> neighbors(2 * grid.size());
  int stride = 1;
  for (size_t axis = grid.size(); axis-- > 0; stride *= grid[axis].size) {
    const auto [size, periodic] = grid[axis];
    for (const int after : {0, 1}) {
      const int there = coordinates[axis] + 2 * after - 1;
      const bool exists = periodic || (there >= 0 && there < size);
      neighbors[2 * axis + after] =
          exists ? rank + ((there + size) % size - coordinates[axis]) * stride : kNobody;
    }
  }
  return neighbors;
}

}  // namespace tutti::core
