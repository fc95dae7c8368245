// Scan and exscan. An exscan first shifts the inputs up by one rank, and is then a scan from
// rank 1.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// log2(p) steps, n bytes each way per step. Best for small messages.
Task DoublingScan(Fragment& fragment);

// p - 1 steps, but every rank sends n bytes once, and fragments overlap the steps.
Task ChainScan(Fragment& fragment);

}  // namespace tutti::core
