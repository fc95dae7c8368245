#include "mpi/handles/topology.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace tutti::core::mpi {
namespace {

std::shared_ptr<const Neighborhood> ReadGrid(MPI_Comm comm, int rank) {
  int dimensions = 0;
  PMPI_Cartdim_get(comm, &dimensions);
  // One more, since some MPIs refuse a null array even if it may be empty.
  std::vector<int> sizes(dimensions + 1);
  std::vector<int> periodic(dimensions + 1);
  std::vector<int> coordinates(dimensions + 1);
  PMPI_Cart_get(comm, dimensions, sizes.data(), periodic.data(), coordinates.data());
  std::vector<GridAxis> grid(dimensions);
  for (int axis = 0; axis < dimensions; ++axis) grid[axis] = {sizes[axis], periodic[axis] != 0};
  return Neighborhood::OfGrid(rank, grid);
}

std::vector<int> FirstPeers(std::vector<int> ranks, int count) {
  ranks.resize(count);
  std::ranges::replace(ranks, MPI_PROC_NULL, kNobody);
  return ranks;
}

std::shared_ptr<const Neighborhood> ReadGraph(MPI_Comm comm, int rank) {
  int degree = 0;
  PMPI_Graph_neighbors_count(comm, rank, &degree);
  std::vector<int> neighbors(degree + 1);
  PMPI_Graph_neighbors(comm, rank, degree, neighbors.data());
  return Neighborhood::OfGraph(rank, FirstPeers(neighbors, degree), FirstPeers(neighbors, degree));
}

std::shared_ptr<const Neighborhood> ReadDistributedGraph(MPI_Comm comm, int rank) {
  int in = 0;
  int out = 0;
  int weighted = 0;
  PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
  std::vector<int> sources(in + 1);
  std::vector<int> destinations(out + 1);
  std::vector<int> weights(in + out + 1);
  PMPI_Dist_graph_neighbors(comm, in, sources.data(), weights.data(), out, destinations.data(),
                            &weights[in]);
  return Neighborhood::OfGraph(rank, FirstPeers(std::move(sources), in),
                               FirstPeers(std::move(destinations), out));
}

}  // namespace

std::shared_ptr<const Neighborhood> ReadNeighborhood(MPI_Comm comm) {
  int kind = MPI_UNDEFINED;
  int rank = 0;
  PMPI_Topo_test(comm, &kind);
  PMPI_Comm_rank(comm, &rank);
  if (kind == MPI_CART) return ReadGrid(comm, rank);
  if (kind == MPI_GRAPH) return ReadGraph(comm, rank);
  return kind == MPI_DIST_GRAPH ? ReadDistributedGraph(comm, rank) : nullptr;
}

}  // namespace tutti::core::mpi
