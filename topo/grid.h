// Ranks on a Cartesian grid, in row-major order as in MPI. Pure functions.
#pragma once

#include <span>
#include <vector>

namespace tutti::core {

inline constexpr int kNobody = -2;  // A peer with whom a message completes at once.

struct GridAxis {
  int size = 1;
  bool periodic = false;
};

// The sizes of the most even grid of so many ranks, largest first.
std::vector<int> BalancedGrid(int ranks, int dimensions);

std::vector<int> CoordinatesOf(std::span<const GridAxis> grid, int rank);

// For each axis, the rank before and the rank after. Beyond an edge is kNobody.
std::vector<int> NeighborsOnGrid(std::span<const GridAxis> grid, int rank);

}  // namespace tutti::core
