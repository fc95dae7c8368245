// The data is cut into p shares, each of which goes once round a ring and gathers the operands:
// p - 1 steps of n / p bytes, for any p. Shares start at different members, so rank order is lost.
#pragma once

#include "coll/ml/level.h"

namespace tutti::core {

// The finished shares go round once more: 2 (p - 1) / p n bytes each way, the least possible.
Task RingAllreduce(Level level, Operands data);

// The finished shares go to the root, which so does only a p-th of the combining.
Task RingReduce(Level level, Operands data);

}  // namespace tutti::core
