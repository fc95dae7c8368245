// A scan in which only a group's total leaves the group. At each level the members scan their
// totals, in ceil(log2 p) steps of n bytes, or by a chain in p - 1 steps with n bytes in all. Below
// the top, a tree takes the group's total up, and another brings down what all earlier groups come
// to.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

Task ScanByLevels(Fragment& fragment);

}  // namespace tutti::core
