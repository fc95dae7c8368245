#include "topo/tree.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace tutti::core {
namespace {

using Level = int32_t Place::*;

// A label and a rank in one word, which sorts fast.
class Labelled {
 public:
  Labelled(int32_t label, int rank)
      : word_(uint64_t{static_cast<uint32_t>(label)} << 32 | static_cast<uint32_t>(rank)) {}

  int32_t label() const { return static_cast<int32_t>(word_ >> 32); }
  int rank() const { return static_cast<int>(word_); }
  bool operator<(Labelled other) const { return word_ < other.word_; }

 private:
  uint64_t word_;
};

void Sort(std::vector<Labelled>& ranks) {
  if (!std::is_sorted(ranks.begin(), ranks.end())) std::sort(ranks.begin(), ranks.end());
}

}  // namespace

// Splits nodes from the root down. A node's ranks are in rising order until it is split.
class Tree::Builder {
 public:
  Builder(Tree& tree, std::span<const Place> places, Hierarchy hierarchy)
      : tree_(tree), places_(places), hierarchy_(hierarchy) {}

  void Build() {
    const int root = AddNode(-1, 0, static_cast<int>(places_.size()));
    if (hierarchy_ == Hierarchy::kFlat) return Descend(root, {});
    if (Share(root, &Place::host)) return BuildHost(root);
    const auto [first, end] = Split(root, &Place::host);
    for (int host = first; host < end; ++host) BuildHost(host);
  }

 private:
  void BuildHost(int node) {
    hierarchy_ == Hierarchy::kHosts ? Descend(node, {}) : Descend(node, LevelsFromWidest(node));
    const std::span<const int> ranks = RanksOf(node);
    const auto near = std::ranges::find_if(ranks, [&](int r) { return places_[r].near_network; });
    if (near != ranks.end()) tree_.nodes_[node].gateway = static_cast<int>(near - ranks.begin());
  }

  // Usually package, NUMA node, cache. But a NUMA node can span packages, and a cache NUMA nodes.
  std::array<Level, 3> LevelsFromWidest(int node) {
    const std::array<Level, 3> usual = {&Place::package, &Place::numa, &Place::cache};
    std::array<std::pair<int, size_t>, 3> by_groups;
    for (size_t i = 0; i < usual.size(); ++i) by_groups[i] = {Group(node, usual[i]), i};
    std::ranges::sort(by_groups);
    return {usual[by_groups[0].second], usual[by_groups[1].second], usual[by_groups[2].second]};
  }

  void Descend(int node, std::span<const Level> levels) {
    if (tree_.nodes_[node].count == 1) return;
    while (!levels.empty() && Share(node, levels.front())) levels = levels.subspan(1);
    if (levels.empty()) return AddLeaves(node);
    const auto [first, end] = Split(node, levels.front());
    for (int child = first; child < end; ++child) Descend(child, levels.subspan(1));
  }

  // Labels each of the node's ranks with the lowest rank of its group, and counts the groups.
  int Group(int node, Level level) {
    labelled_.clear();
    for (const int rank : RanksOf(node)) labelled_.emplace_back(places_[rank].*level, rank);
    Sort(labelled_);
    int groups = 0;
    Labelled leader(Place::kSpread, 0);
    for (Labelled& member : labelled_) {
      if (member.label() != leader.label() || member.label() == Place::kSpread) {
        leader = member;
        ++groups;
      }
      member = Labelled(leader.rank(), member.rank());
    }
    return groups;
  }

  // Gives the node a child for each group, and returns the range of the children.
  std::pair<int, int> Split(int node, Level level) {
    const int groups = Group(node, level);
    Sort(labelled_);
    std::ranges::transform(labelled_, RanksOf(node).begin(), &Labelled::rank);
    const int first_child = ReserveChildren(node, groups);
    const int first = tree_.nodes_[node].first;
    const int count = tree_.nodes_[node].count;
    for (int begin = 0, end = 1; begin < count; ++end) {
      if (end < count && labelled_[end].label() == labelled_[begin].label()) continue;
      AddNode(node, first + begin, end - begin);
      begin = end;
    }
    return {first_child, first_child + groups};
  }

  void AddLeaves(int node) {
    const Node parent = tree_.nodes_[node];
    ReserveChildren(node, parent.count);
    for (int i = 0; i < parent.count; ++i) AddNode(node, parent.first + i, 1);
  }

  int ReserveChildren(int node, int count) {
    tree_.nodes_[node].child_count = count;
    return tree_.nodes_[node].first_child = static_cast<int>(tree_.nodes_.size());
  }

  int AddNode(int parent, int first, int count) {
    const int node = static_cast<int>(tree_.nodes_.size());
    tree_.nodes_.push_back({Scope::kRank, parent, 0, 0, first, count});
    if (count == 1) {
      const int rank = tree_.order_[first];
      tree_.leaves_[rank] = node;
      tree_.positions_[rank] = first;
      tree_.in_rank_order_ &= rank == first;
    } else {
      tree_.nodes_[node].scope = NarrowestScope(node);
    }
    return node;
  }

  Scope NarrowestScope(int node) const {
    if (!Share(node, &Place::host)) return Scope::kNetwork;
    if (hierarchy_ != Hierarchy::kAll) return Scope::kHost;
    if (Share(node, &Place::cache)) return Scope::kCache;
    if (Share(node, &Place::numa)) return Scope::kNuma;
    return Share(node, &Place::package) ? Scope::kPackage : Scope::kHost;
  }

  bool Share(int node, Level level) const {
    const std::span<const int> ranks = RanksOf(node);
    const int32_t index = places_[ranks.front()].*level;
    return index != Place::kSpread &&
           std::ranges::all_of(ranks, [&](int rank) { return places_[rank].*level == index; });
  }

  std::span<int> RanksOf(int node) const {
    return std::span(tree_.order_).subspan(tree_.nodes_[node].first, tree_.nodes_[node].count);
  }

  Tree& tree_;
  std::span<const Place> places_;
  Hierarchy hierarchy_;
  std::vector<Labelled> labelled_;
};

Tree::Tree(std::span<const Place> places, Hierarchy hierarchy)
    : order_(places.size()), positions_(places.size()), leaves_(places.size()) {
  if (places.empty()) return;
  std::iota(order_.begin(), order_.end(), 0);
  nodes_.reserve(2 * places.size() - 1);
  Builder(*this, places, hierarchy).Build();
  nodes_.shrink_to_fit();
}

const char* NameOf(Scope scope) {
  static constexpr std::array kNames = {"rank", "cache", "numa", "package", "host", "network"};
  return kNames[static_cast<size_t>(scope)];
}

const char* NameOf(Hierarchy hierarchy) {
  static constexpr std::array kNames = {"flat", "hosts", "all"};
  return kNames[static_cast<size_t>(hierarchy)];
}

}  // namespace tutti::core
