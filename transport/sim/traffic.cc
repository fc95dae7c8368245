#include "transport/sim/traffic.h"

#include <algorithm>

namespace tutti::core {

Traffic::Traffic(std::span<const Place> places)
    : places_(places),
      links_(2 * (std::ranges::max(places, {}, &Place::host).host + size_t{1})),
      peers_(places.size()) {}

size_t Traffic::link_bytes() const { return std::ranges::max(links_, {}, &Tally::bytes).bytes; }

size_t Traffic::link_messages() const {
  return std::ranges::max(links_, {}, &Tally::messages).messages;
}

size_t Traffic::max_peers() const {
  size_t most = 0;
  for (const auto& peers : peers_) most = std::max(most, peers.size());
  return most;
}

void Traffic::CountMessage(int from, int to) {
  const size_t source = places_[from].host;
  const size_t destination = places_[to].host;
  if (source == destination) {
    ++messages_within_hosts_;
    return;
  }
  ++links_[2 * destination].messages;
  ++links_[2 * source + 1].messages;
  if (!places_[from].near_network) ++far_from_device_;
  peers_[from].insert(to);
  peers_[to].insert(from);
}

void Traffic::CountBytes(int from, int to, size_t bytes) {
  const size_t source = places_[from].host;
  const size_t destination = places_[to].host;
  if (source == destination) return;
  links_[2 * destination].bytes += bytes;
  links_[2 * source + 1].bytes += bytes;
}

}  // namespace tutti::core
