// Alltoall of blocks of n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// Every two ranks swap blocks: p - 1 messages each way. Any block sizes and types.
Task PairwiseAlltoall(Fragment& fragment);

// Each rank publishes all its blocks, and reads its own from each of the others: one step.
Task DirectAlltoall(Fragment& fragment);

}  // namespace tutti::core
