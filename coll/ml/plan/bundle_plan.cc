#include "coll/ml/plan/bundle_plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tutti::core {
namespace {

// Plans one direction. `near` and `far` name the ends of a crossing on this host and on the other.
BundlePlan::Direction PlanDirection(const LevelPath& path, std::span<const Edge> edges,
                                    std::span<const Crossing> crossings, int32_t Crossing::* near,
                                    int32_t Crossing::* far) {
  const LevelInfo& hosts = path.levels.back();
  const int rank = path.rank_at[path.position];
  const auto relay_on = [&](int host, int towards) {
    return path.rank_at[hosts.Member(host).first + towards % hosts.Member(host).size()];
  };
  std::map<int, std::vector<Crossing>> by_host;
  for (const Crossing& crossing : crossings) {
    const int host = hosts.MemberHolding(path.position_of[crossing.*far]);
    if (host != hosts.member) by_host[host].push_back(crossing);
  }

  BundlePlan::Direction plan;
  std::set<int> relayed_blocks;
  for (auto& [host, blocks] : by_host) {
    if (blocks.size() < kMinBlocksInBundle) continue;
    // Both hosts come to the same order.
    std::ranges::stable_sort(blocks, {},
                             [](const Crossing& c) { return std::pair(c.sender, c.receiver); });
    const int relay = relay_on(hosts.member, host);
    size_t bytes = 0;
    for (const Crossing& crossing : blocks) {
      bytes += crossing.bytes;
      if (crossing.*near != rank) continue;
      plan.relayed.push_back({relay, crossing.block});
      relayed_blocks.insert(crossing.block);
    }
    if (relay == rank) plan.bundles.push_back({relay_on(host, hosts.member), bytes, blocks});
  }
  std::ranges::copy_if(edges, std::back_inserter(plan.direct),
                       [&](const Edge& edge) { return !relayed_blocks.contains(edge.block); });
  return plan;
}

}  // namespace

BundlePlan PlanBundles(const LevelPath& path, const Neighborhood& neighbors,
                       std::span<const Crossing> crossings) {
  return {
      PlanDirection(path, neighbors.outgoing, crossings, &Crossing::sender, &Crossing::receiver),
      PlanDirection(path, neighbors.incoming, crossings, &Crossing::receiver, &Crossing::sender)};
}

}  // namespace tutti::core
