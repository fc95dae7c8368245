// Broadcast and reduce over about k trees at once, where k is the level's radix. The data is cut
// into one part for each tree. A member other than the root has children in at most one tree, so
// each link carries about n bytes each way, and exactly that with radix 2. It takes 1 + ceil(log_k
// p) steps. A reduction loses the rank order.
//
// Seven members, root 0, radix 2:   first half    0 - 1;   1 - 2, 3;   2 - 4, 5;   3 - 6
//                                   second half   0 - 4;   4 - 5, 6;   5 - 1, 2;   6 - 3
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task MultiTreeBcast(Level level, Convertor data);
Task MultiTreeReduce(Level level, Operands data);

}  // namespace tutti::core
