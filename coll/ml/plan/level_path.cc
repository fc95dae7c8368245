#include "coll/ml/plan/level_path.h"

namespace tutti::core {
namespace {

LevelInfo LevelAbove(const Tree& tree, int child) {
  const Tree::Node& group = tree.nodes()[tree.nodes()[child].parent];
  std::vector<int> starts;
  std::vector<int> gateways;
  for (const Tree::Node& member : tree.nodes().subspan(group.first_child, group.child_count)) {
    starts.push_back(member.first);
    gateways.push_back(member.gateway);
  }
  starts.push_back(group.first + group.count);
  return {.scope = group.scope,
          .is_top = group.parent < 0,
          .group = {group.first, group.first + group.count},
          .size = group.child_count,
          .member = child - group.first_child,
          .starts = CompactList(starts),
          .gateways = CompactList(gateways)};
}

}  // namespace

int LevelInfo::MemberHolding(int position) const {
  int low = 0;
  for (int high = size; high - low > 1;) {
    const int middle = (low + high) / 2;
    (starts[middle] <= position ? low : high) = middle;
  }
  return low;
}

LevelPath::LevelPath(const Tree& tree, const CompactList& world_ranks, int rank)
    : scope(tree.nodes().front().scope),
      position(tree.position(rank)),
      in_rank_order(tree.in_rank_order()),
      rank_at(tree.order()) {
  std::vector<int> values(world_ranks.size());
  for (int i = 0; i < world_ranks.size(); ++i) values[i] = world_ranks[tree.order()[i]];
  world_rank_at = CompactList(values);
  for (int i = 0; i < world_ranks.size(); ++i) values[i] = tree.position(i);
  position_of = CompactList(values);
  for (int node = tree.leaf(rank); tree.nodes()[node].parent >= 0;
       node = tree.nodes()[node].parent) {
    levels.push_back(LevelAbove(tree, node));
  }
}

}  // namespace tutti::core
