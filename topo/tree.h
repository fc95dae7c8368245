// Nested subgroups of a communicator's ranks. A pure function of their places.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topo/place.h"

namespace tutti::core {

// What the ranks under a node share.
enum class Scope : uint8_t { kRank, kCache, kNuma, kPackage, kHost, kNetwork };

// Which groups are formed.
enum class Hierarchy : uint8_t { kFlat, kHosts, kAll };

const char* NameOf(Scope scope);
const char* NameOf(Hierarchy hierarchy);  // "flat", "hosts", "all"

// The leaves are the ranks. A group of one vanishes, so every other node has two or more children
// and depths may differ. Children are ordered by their lowest rank. A node has the narrowest scope
// that all its ranks share, and a spread rank hangs under the smallest group that contains it.
class Tree {
 public:
  struct Node {
    Scope scope;
    int parent;  // -1 at the root.
    // Its children are nodes()[first_child, first_child + child_count).
    int first_child;
    int child_count;
    // Its ranks are order()[first, first + count).
    int first;
    int count;
    int gateway = 0;  // Of a host: its first rank near a network device, counted from `first`.
  };

  // places[r] is the place of rank r. A tree of one rank is a single leaf.
  Tree(std::span<const Place> places, Hierarchy hierarchy);

  std::span<const Node> nodes() const { return nodes_; }     // The root is the first.
  std::span<const int> order() const { return order_; }      // The ranks, depth first.
  int position(int rank) const { return positions_[rank]; }  // The inverse of order().
  int leaf(int rank) const { return leaves_[rank]; }
  bool in_rank_order() const { return in_rank_order_; }  // order() is 0, 1, 2, ...

 private:
  class Builder;

  std::vector<Node> nodes_;
  std::vector<int> order_;
  std::vector<int> positions_;
  std::vector<int> leaves_;
  bool in_rank_order_ = true;
};

}  // namespace tutti::core
