// Every collective on a communicator of one rank: at most a copy.
#pragma once

#include "coll/ml/algorithms/table.h"

namespace tutti::core {

extern const Algorithm kAlone;

}  // namespace tutti::core
