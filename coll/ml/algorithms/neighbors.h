// The neighbourhood collectives.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

// One step, with a message for each edge that carries something.
Task DirectToNeighbors(Fragment& fragment);

// A persistent call sends its small blocks between hosts in bundles (bundle_plan.h): two more steps
// within the hosts, and one message for each pair of them. Its first run makes the plan, within
// each host. The other forms go directly.
Task BundledToNeighbors(Fragment& fragment);

}  // namespace tutti::core
