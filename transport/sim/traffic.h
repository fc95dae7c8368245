// Counts what crosses a simulated network.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_set>
#include <vector>

#include "topo/place.h"
#include "topo/tree.h"

namespace tutti::core {

// The smallest scope that holds two ranks.
Scope ScopeBetween(const Place& a, const Place& b);

inline constexpr size_t kScopeCount = static_cast<size_t>(Scope::kNetwork) + 1;

class Traffic {
 public:
  // For each scope, the most messages in any chain where each was sent after the last was received.
  using Depth = std::array<uint32_t, kScopeCount>;

  struct Tally {
    size_t messages = 0;
    size_t bytes = 0;  // Of messages, without headers.
    size_t steps = 0;  // The greatest Depth.
  };

  struct InAndOut {
    size_t bytes_in = 0;
    size_t bytes_out = 0;
  };

  explicit Traffic(std::span<const Place> places);

  const Tally& in(Scope scope) const { return tallies_[static_cast<size_t>(scope)]; }
  InAndOut busiest_host() const;  // The most into any host, and the most out of any.
  size_t max_rank_bytes() const;  // That any rank has sent, or has received.
  size_t max_peers() const;       // That any rank has sent to or heard from.

  // The messages between hosts whose sender is not near a network device.
  size_t far_from_device() const { return far_from_device_; }

  // A message takes the result along, for CountReceipt.
  Depth CountMessage(int from, int to);
  bool Deepens(int to, const Depth& depth) const;
  void CountReceipt(int to, const Depth& depth);
  void CountBytes(int from, int to, size_t bytes);

 private:
  std::span<const Place> places_;
  std::array<Tally, kScopeCount> tallies_;
  std::vector<InAndOut> hosts_;
  std::vector<InAndOut> ranks_;
  size_t far_from_device_ = 0;
  std::vector<Depth> depths_;
  std::vector<std::unordered_set<int>> peers_;
};

}  // namespace tutti::core
