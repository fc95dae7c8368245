// Runs one collective with the built-in rules on a fresh simulated job, checks every rank's result,
// and counts what it cost.
#pragma once

#include <array>
#include <cstddef>
#include <ostream>
#include <vector>

#include "coll/ml/call/call.h"
#include "transport/sim/traffic.h"

namespace tutti::core {

struct Cost {
  const Traffic::Tally& in(Scope scope) const { return scopes[static_cast<size_t>(scope)]; }
  size_t steps() const;  // In all scopes together.

  std::array<Traffic::Tally, kScopeCount> scopes;
  size_t link_bytes;     // The most into or out of one host.
  size_t rank_bytes;     // The most into or out of one rank.
  size_t peers;          // The most of one rank.
  size_t scratch_bytes;  // The most of one rank.
  size_t far_from_device;
};

std::ostream& operator<<(std::ostream& stream, const Cost& cost);

// `bytes` are those of the message, or of one block.
Cost CountCall(const std::vector<Place>& places, Collective collective, size_t bytes);

}  // namespace tutti::core
