// Where a rank runs.
#pragma once

#include <cstdint>

namespace tutti::core {

struct Place {
  // The rank's binding spans several of them, or the machine has none.
  static constexpr int32_t kSpread = -1;

  int32_t host = 0;
  // Indices that are unique within the host.
  int32_t package = kSpread;
  int32_t numa = kSpread;
  int32_t cache = kSpread;  // The last-level cache.
};

}  // namespace tutti::core
