// One rank's way up through a tree of subgroups. It keeps no more of the tree than that rank needs.
#pragma once

#include <vector>

#include "base/compact_list.h"
#include "coll/ml/plan/interval.h"
#include "topo/tree.h"

namespace tutti::core {

// One subgroup. Its members are its children in the tree, and all are intervals of positions.
struct LevelInfo {
  Interval Member(int index) const { return {starts[index], starts[index + 1]}; }
  int MemberHolding(int position) const;

  Scope scope;
  bool is_top;
  Interval group;
  int size;
  int member;  // Which of them holds this rank.
  CompactList starts;
  CompactList gateways;  // By member; see Tree::Node.
};

struct LevelPath {
  LevelPath(const Tree& tree, const CompactList& world_ranks, int rank);

  int RankAt(int at) const { return in_rank_order ? at : rank_at[at]; }

  std::vector<LevelInfo> levels;  // From the innermost group to the root.
  Scope scope;                    // The narrowest that all the ranks share.
  int position;                   // This rank's, in the tree's order.
  bool in_rank_order;
  CompactList rank_at;  // By position.
  CompactList world_rank_at;
  CompactList position_of;  // By rank.
};

}  // namespace tutti::core
