// What Tutti chooses when no tuning file says otherwise.
#pragma once

#include <span>

#include "coll/ml/tuning/selection.h"

namespace tutti::core {

inline constexpr size_t kDefaultFragmentBytes = 256 << 10;
// A cache's cores or a package's caches then meet in one step, and no rank polls more than 15
// others.
inline constexpr int kDefaultRadix = 16;

// They give every call an algorithm, also where rank order must be kept.
std::span<const Rule> DefaultRules();

}  // namespace tutti::core
