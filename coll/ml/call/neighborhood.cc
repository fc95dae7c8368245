#include "coll/ml/call/neighborhood.h"

#include <utility>

namespace tutti::core {
namespace {

// Receives are matched in the order of `block ^ flip`.
std::shared_ptr<const Neighborhood> Connect(int rank, std::vector<int> sources,
                                            std::vector<int> destinations, int flip) {
  Neighborhood all = {std::move(sources), std::move(destinations)};
  std::vector<int> from_self;
  for (int turn = 0; turn < std::ssize(all.sources); ++turn) {
    const Edge edge = {all.sources[turn ^ flip], turn ^ flip};
    if (edge.peer == rank) from_self.push_back(edge.block);
    if (edge.peer != rank && edge.peer != kNobody) all.incoming.push_back(edge);
  }
  for (int block = 0; block < std::ssize(all.destinations); ++block) {
    const int peer = all.destinations[block];
    if (peer == rank && all.to_self.size() < from_self.size())
      all.to_self.push_back({block, from_self[all.to_self.size()]});
    if (peer != rank && peer != kNobody) all.outgoing.push_back({peer, block});
  }
  return std::make_shared<const Neighborhood>(std::move(all));
}

}  // namespace

std::shared_ptr<const Neighborhood> Neighborhood::OfGraph(int rank, std::vector<int> sources,
                                                          std::vector<int> destinations) {
  return Connect(rank, std::move(sources), std::move(destinations), 0);
}

std::shared_ptr<const Neighborhood> Neighborhood::OfGrid(int rank, std::span<const GridAxis> grid) {
  const std::vector<int> neighbors = NeighborsOnGrid(grid, rank);
  return Connect(rank, neighbors, neighbors, 1);
}

}  // namespace tutti::core
