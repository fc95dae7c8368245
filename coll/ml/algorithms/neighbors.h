// The neighbourhood collectives.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

// One step, with a message for each edge.
Task DirectToNeighbors(Fragment& fragment);

}  // namespace tutti::core
