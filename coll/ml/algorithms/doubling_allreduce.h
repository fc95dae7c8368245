// Allreduce by messages between partners at distances 1, 2, 4 and so on. Both algorithms form the
// same tree over the ranks, wherever those run, and so give the same bits for any size. Where p is
// no power of two, some neighbours pair up first, which adds two steps of n bytes.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

// log2(p) steps, n bytes each way per step.
Task RecursiveDoubling(Fragment& fragment);

// Partners split the data between them, and put the results together again on the way back:
// 2 log2(p) steps, under 2 n bytes each way in all.
Task HalvingDoubling(Fragment& fragment);

}  // namespace tutti::core
