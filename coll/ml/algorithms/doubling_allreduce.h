// Allreduce between partners at distances 1, 2, 4 and so on. Both algorithms combine in rank order.
// Where p is no power of two, some neighbours pair up first, which adds two steps of n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// log2(p) steps, n bytes each way per step. Best for small messages.
Task RecursiveDoubling(Level level, Operands data);

// Partners split the data between them, and put the results together again on the way back:
// 2 log2(p) steps, under 2 n bytes each way in all. Best for large messages.
Task HalvingDoubling(Level level, Operands data);

}  // namespace tutti::core
