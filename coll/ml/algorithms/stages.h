// The collectives as a host stage and a network stage.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

// Runs the passes of collective_passes.h.
Task RunPasses(Fragment& fragment);

// With L ranks on a host in R rows: two passes, in which a rank reads up to (L / R + R) n. The
// ranks must be in order.
Task ScanInStages(Fragment& fragment);

// Gatherv, scatterv and alltoallv, whose sizes only a block's two ends know. Small blocks travel
// with labels, in one post for each rank and one message for each pair of hosts. The label of a
// large one says that it follows directly.
Task UnequalBlocksInStages(Fragment& fragment);

}  // namespace tutti::core
