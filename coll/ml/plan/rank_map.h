// Where a team's ranks stand when its tree of subgroups is read depth first. The ranks of any host
// or cache then have consecutive positions.
#pragma once

#include "base/compact_list.h"
#include "topo/tree.h"

namespace tutti::core {

struct RankMap {
  // Under Hierarchy::kFlat each rank counts as a host.
  RankMap(const Tree& tree, Hierarchy hierarchy, const CompactList& world_ranks, int rank);

  int RankAt(int at) const { return in_rank_order ? at : rank_at[at]; }
  int HostAt(int at) const;

  Scope scope;       // The narrowest that all the ranks share.
  Scope host_scope;  // The same for those of this host.
  int position;      // This rank's.
  bool in_rank_order;
  CompactList rank_at;  // By position.
  CompactList world_rank_at;
  CompactList position_of;  // By rank.
  CompactList host_starts;  // With the end of the last.
  CompactList gateways;     // By host; see Tree::Node.
};

}  // namespace tutti::core
