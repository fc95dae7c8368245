// Gatherv and scatterv with one message between the root and each other host. Only the root knows
// all sizes, so each rank tells its host's leader its own. Blocks over 2 KiB, and those on the
// root's host, go directly. One step on the network, and two within a host.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task RelayedGatherv(Fragment& fragment);
Task RelayedScatterv(Fragment& fragment);

}  // namespace tutti::core
