// Counts what crosses the links of a simulated network.
#pragma once

#include <cstddef>
#include <span>
#include <unordered_set>
#include <vector>

#include "topo/place.h"

namespace tutti::core {

class Traffic {
 public:
  explicit Traffic(std::span<const Place> places);

  // Each is the most into any host, or out of any. Bytes are without headers.
  size_t link_bytes() const;
  size_t link_messages() const;
  // The most ranks of other hosts that any rank has sent to or heard from.
  size_t max_peers() const;
  // The messages between hosts whose sender is not near a network device.
  size_t far_from_device() const { return far_from_device_; }
  size_t messages_within_hosts() const { return messages_within_hosts_; }

  void CountMessage(int from, int to);
  void CountBytes(int from, int to, size_t bytes);

 private:
  struct Tally {
    size_t messages = 0;
    size_t bytes = 0;
  };

  std::span<const Place> places_;
  std::vector<Tally> links_;  // Into each host, and out of it.
  std::vector<std::unordered_set<int>> peers_;
  size_t far_from_device_ = 0;
  size_t messages_within_hosts_ = 0;
};

}  // namespace tutti::core
