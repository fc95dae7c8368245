// Scan and exscan by recursive doubling (Hillis and Steele): log2(p) steps of n bytes each. An
// exscan first shifts the inputs by one rank.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task DoublingScan(Fragment& fragment);

}  // namespace tutti::core
