// Each member passes the data on to the next: p - 1 steps, but every member sends n bytes once.
// With many fragments in the pipeline, it takes little longer than one link does.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task ChainBcast(Level level, Convertor data);

}  // namespace tutti::core
