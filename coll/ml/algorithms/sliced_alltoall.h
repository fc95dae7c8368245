// An alltoall for small blocks that follows a SlicePlan up the hierarchy. Slice i is all that goes
// to the i-th owner, and a stage puts the subgroups' blocks for it side by side. One step for each
// stage, in which a rank sends about p blocks, to fewer peers than the radix. A block crosses each
// level once, and all ranks share the copying.
#pragma once

#include "coll/ml/run/fragment.h"

namespace tutti::core {

Task SlicedAlltoall(Fragment& fragment);

}  // namespace tutti::core
