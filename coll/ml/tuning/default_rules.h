// What Tutti chooses when no tuning file says otherwise.
#pragma once

#include "coll/ml/tuning/selection.h"

namespace tutti::core {

// For the algorithms by messages.
inline constexpr size_t kDefaultFragmentBytes = 256 << 10;

Rule BuiltInRule(Collective collective, size_t bytes, const Shape& shape, Ordering ordering,
                 const Link& link);

}  // namespace tutti::core
