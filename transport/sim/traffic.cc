#include "transport/sim/traffic.h"

#include <algorithm>

namespace tutti::core {

Scope ScopeBetween(const Place& a, const Place& b) {
  const auto share = [&](int32_t Place::* part) {
    return a.*part != Place::kSpread && a.*part == b.*part;
  };
  if (a.host != b.host) return Scope::kNetwork;
  if (share(&Place::cache)) return Scope::kCache;
  if (share(&Place::numa)) return Scope::kNuma;
  return share(&Place::package) ? Scope::kPackage : Scope::kHost;
}

Traffic::Traffic(std::span<const Place> places)
    : places_(places),
      hosts_(std::ranges::max(places, {}, &Place::host).host + 1),
      ranks_(places.size()),
      depths_(places.size()),
      peers_(places.size()) {}

Traffic::InAndOut Traffic::busiest_host() const {
  return {std::ranges::max(hosts_, {}, &InAndOut::bytes_in).bytes_in,
          std::ranges::max(hosts_, {}, &InAndOut::bytes_out).bytes_out};
}

size_t Traffic::max_rank_bytes() const {
  size_t most = 0;
  for (const InAndOut& rank : ranks_) most = std::max({most, rank.bytes_in, rank.bytes_out});
  return most;
}

size_t Traffic::max_peers() const {
  size_t most = 0;
  for (const auto& peers : peers_) most = std::max(most, peers.size());
  return most;
}

Traffic::Depth Traffic::CountMessage(int from, int to) {
  const auto scope = static_cast<size_t>(ScopeBetween(places_[from], places_[to]));
  Depth depth = depths_[from];
  Tally& tally = tallies_[scope];
  ++tally.messages;
  tally.steps = std::max<size_t>(tally.steps, ++depth[scope]);
  if (places_[from].host != places_[to].host && !places_[from].near_network) ++far_from_device_;
  peers_[from].insert(to);
  peers_[to].insert(from);
  return depth;
}

bool Traffic::Deepens(int to, const Depth& depth) const {
  return !std::ranges::equal(depth, depths_[to], std::less_equal());
}

void Traffic::CountReceipt(int to, const Depth& depth) {
  for (size_t scope = 0; scope < kScopeCount; ++scope) {
    depths_[to][scope] = std::max(depths_[to][scope], depth[scope]);
  }
}

void Traffic::CountBytes(int from, int to, size_t bytes) {
  const Scope scope = ScopeBetween(places_[from], places_[to]);
  tallies_[static_cast<size_t>(scope)].bytes += bytes;
  ranks_[from].bytes_out += bytes;
  ranks_[to].bytes_in += bytes;
  if (scope != Scope::kNetwork) return;
  hosts_[places_[from].host].bytes_out += bytes;
  hosts_[places_[to].host].bytes_in += bytes;
}

}  // namespace tutti::core
