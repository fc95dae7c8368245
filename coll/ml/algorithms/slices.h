// A reduce-scatter up the hierarchy and an allgather down it, by a SlicePlan. Each takes one step
// for each stage. In each a rank sends and receives less than n bytes in all, where n covers all
// blocks, and a group's ranks send less than n between them to other groups. Within a host a rank
// publishes what it holds, and the others read or reduce their slices in place.
//
// Each element of the result is worked out once, so all ranks get the same bits.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

Task SlicedAllreduce(Fragment& fragment);      // Up, then down.
Task SlicedReduce(Fragment& fragment);         // Up, then down towards the root alone.
Task SlicedReduceScatter(Fragment& fragment);  // Up.
Task SlicedAllgather(Fragment& fragment);      // Down.

}  // namespace tutti::core
