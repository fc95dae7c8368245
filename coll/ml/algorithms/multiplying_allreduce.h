// Recursive doubling with the level's radix k in place of 2, for any p: ceil(log_k p) steps, and in
// each a member receives (k - 1) n bytes. The members are cut into k runs. Once each run knows its
// own result, every member gets that of each other run from one of its members.
//
// Seven members, radix 3:   step 1   (0 1) (2 3) (4 5 6)
//                           step 2   0, 2 and 4 exchange; so do 1, 3 and 5; 6 hears from 0 and 2
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task RecursiveMultiplying(Level level, Operands data);

}  // namespace tutti::core
