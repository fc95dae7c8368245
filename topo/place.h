// Where a rank runs.
#pragma once

#include <compare>
#include <cstdint>

namespace tutti::core {

struct Place {
  auto operator<=>(const Place&) const = default;

  // The rank's binding spans several of them, or the machine has none.
  static constexpr int32_t kSpread = -1;

  int32_t host = 0;
  // Indices that are unique within the host.
  int32_t package = kSpread;
  int32_t numa = kSpread;
  int32_t cache = kSpread;    // The last-level cache.
  bool near_network = false;  // Its cores are local to a device of a fast network.
};

}  // namespace tutti::core
