// Reduce-scatter, with equal or unequal blocks of n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// Each rank sends each other its block: p - 1 steps of n bytes, in no rank order.
Task PairwiseReduceScatter(Fragment& fragment);

// A reduce through the hierarchy for each block, so that a host sends each block once.
Task ReduceEachBlock(Fragment& fragment);

// An allreduce of all blocks: log2(p) steps of p n bytes. Best for small blocks.
Task ReduceScatterByAllreduce(Fragment& fragment);

}  // namespace tutti::core
