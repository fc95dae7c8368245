// One rank's edges in a communicator's topology.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "topo/grid.h"

namespace tutti::core {

struct Edge {
  int peer;   // A rank of the communicator.
  int block;  // Of the buffer that is sent from, or received into.
};

struct SelfEdge {
  int send_block;
  int receive_block;
};

struct Neighborhood {
  // A rank's k-th block for a peer arrives as that peer's k-th block from the rank.
  static std::shared_ptr<const Neighborhood> OfGraph(int rank, std::vector<int> sources,
                                                     std::vector<int> destinations);
  // What is sent towards one side arrives from the other, also where both sides are one rank.
  static std::shared_ptr<const Neighborhood> OfGrid(int rank, std::span<const GridAxis> grid);

  bool sends() const { return !outgoing.empty() || !to_self.empty(); }
  bool receives() const { return !incoming.empty() || !to_self.empty(); }

  // By block. They may hold kNobody.
  std::vector<int> sources;
  std::vector<int> destinations;

  // The edges to other ranks. Between two ranks, the lists match in order.
  std::vector<Edge> incoming;
  std::vector<Edge> outgoing;
  std::vector<SelfEdge> to_self;
};

}  // namespace tutti::core
