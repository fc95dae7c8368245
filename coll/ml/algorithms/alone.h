// Every collective on a communicator of one rank: at most a copy.
#pragma once

#include "coll/ml/algorithm.h"

namespace tutti::core {

extern const Algorithm kAlone;

}  // namespace tutti::core
