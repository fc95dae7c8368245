// Gather and scatter, with any blocks. The root exchanges a message with each rank, so no block is
// copied twice.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task LinearGather(Fragment& fragment);
Task LinearScatter(Fragment& fragment);

}  // namespace tutti::core
