// Everybody sends to everybody: one step, (p - 1) n bytes each way. A rank then needs the processor
// only once, which makes it the best for small messages when ranks share cores.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task DirectAllreduce(Level level, Operands data);

}  // namespace tutti::core
