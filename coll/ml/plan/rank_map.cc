#include "coll/ml/plan/rank_map.h"

#include <algorithm>
#include <vector>

namespace tutti::core {

RankMap::RankMap(const Tree& tree, Hierarchy hierarchy, const CompactList& world_ranks, int rank)
    : scope(tree.nodes().front().scope),
      position(tree.position(rank)),
      in_rank_order(tree.in_rank_order()),
      rank_at(tree.order()) {
  std::vector<int> values(world_ranks.size());
  for (int i = 0; i < world_ranks.size(); ++i) values[i] = world_ranks[tree.order()[i]];
  world_rank_at = CompactList(values);
  for (int i = 0; i < world_ranks.size(); ++i) values[i] = tree.position(i);
  position_of = CompactList(values);

  const Tree::Node& top = tree.nodes().front();
  const bool has_hosts =
      top.count > 1 && (hierarchy == Hierarchy::kFlat || scope == Scope::kNetwork);
  const std::span hosts =
      has_hosts ? tree.nodes().subspan(top.first_child, top.child_count) : std::span(&top, 1);
  values.clear();
  for (const Tree::Node& host : hosts) values.push_back(host.gateway);
  gateways = CompactList(values);
  std::ranges::transform(hosts, values.begin(), &Tree::Node::first);
  values.push_back(top.count);
  host_starts = CompactList(values);
  const Tree::Node& own = hosts[HostAt(position)];
  host_scope = own.count > 1 ? own.scope : scope;
}

int RankMap::HostAt(int at) const {
  int low = 0;
  for (int high = gateways.size(); high - low > 1;) {
    const int middle = (low + high) / 2;
    (host_starts[middle] <= at ? low : high) = middle;
  }
  return low;
}

}  // namespace tutti::core
