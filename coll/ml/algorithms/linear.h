// The root exchanges a message with each rank, so no block is copied twice.
#pragma once

#include "coll/ml/run/peers.h"

namespace tutti::core {

// Gather and scatter with any blocks, and broadcast.
Task Linear(Fragment& fragment);

}  // namespace tutti::core
