// Reduce-scatter on a circulant graph (J. L. Träff's scheme), for any p. The data is cut into p
// shares. A member starts out responsible for all of them, counted from its own, and in each step
// hands the farther half to the member that it begins with: ceil(log2 p) steps, and (p - 1) / p n
// bytes each way in all. Shares gather their operands round the ring, so rank order is lost.
//
// Member 0 of seven:   holds 0-6, sends 4-6 to 4, gets 0-2 from 3
//                      holds 0-3, sends 2-3 to 2, gets 0-1 from 5
//                      holds 0-1, sends 1   to 1, gets 0   from 6
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// The finished shares go back the same way: under 2 n bytes each way, the least possible.
Task CirculantAllreduce(Level level, Operands data);

// The finished shares go to the root, which so does only a p-th of the combining.
Task CirculantReduce(Level level, Operands data);

}  // namespace tutti::core
