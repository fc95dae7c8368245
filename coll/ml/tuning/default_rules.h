// What Tutti chooses when no tuning file says otherwise.
#pragma once

#include "coll/ml/tuning/selection.h"

namespace tutti::core {

// These two are for the algorithms by messages.
inline constexpr size_t kDefaultFragmentBytes = 256 << 10;
// A cache's cores or a package's caches then meet in one step, and no rank polls more than 15
// others.
inline constexpr int kDefaultRadix = 16;

// It names an algorithm that keeps the ordering.
Rule BuiltInRule(Collective collective, size_t bytes, const Shape& shape, Ordering ordering,
                 const Link& link);

}  // namespace tutti::core
