// Alltoall of blocks of n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// Every two ranks swap blocks: p - 1 messages each way. Any block sizes and types.
Task PairwiseAlltoall(Fragment& fragment);

// Each rank publishes all its blocks, and reads its own from each of the others: one step.
Task DirectAlltoall(Fragment& fragment);

// The top level's leaders collect their subtrees' blocks and swap them: one message for each pair
// of hosts rather than of ranks. Best for small, equal blocks.
Task AggregateAlltoall(Fragment& fragment);

}  // namespace tutti::core
