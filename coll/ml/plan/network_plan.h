// How a call crosses the network, chosen by what that would cost.
//
// Hosts meet in rounds of at most `radix`. A round costs one crossing, plus the time that the link
// takes for its messages; a message takes the gap or its bytes' time, whichever is longer.
#pragma once

#include <cstddef>

#include "coll/ml/call/call.h"
#include "coll/ml/plan/shape.h"

namespace tutti::core {

// One host's link to the fabric.
struct Link {
  // From here on a message's bytes take longer than the gap, so merging messages gains nothing.
  size_t message_bytes() const { return static_cast<size_t>(gap_us * bytes_per_us); }
  bool operator==(const Link&) const = default;

  double latency_us = 1.5;
  double gap_us = 0.1;  // Between two messages.
  double bytes_per_us = 20000;
};

struct NetworkPlan {
  int radix = 2;
  // Each host takes a segment: twice the rounds, and the fewest bytes. A scan goes along a tree.
  bool splits = false;
  // A host's lanes are the ranks that use its link. Each serves one group of the other hosts, and
  // carries one slice of their bytes.
  int groups = 1;
  int slices = 1;
  bool spreads_lanes = false;  // Over all caches. Otherwise they are the ranks next to the device.
  size_t piece_bytes = 0;      // See Cut.
  size_t merged_bytes = 0;     // A v form's larger blocks go directly.

  // What the whole call is expected to cost a host.
  int crossings = 0;
  double micros = 0;
};

// `bytes` are those that rules see. A `radix` of 0 leaves that to the costs. With
// `in_order`, operands meet in the order of their hosts.
NetworkPlan PlanNetwork(Collective collective, size_t bytes, const Shape& shape, const Link& link,
                        int radix, bool in_order = false);

}  // namespace tutti::core
