// The engine's choice for a call that has not been made.
#pragma once

#include <span>

#include "coll/ml/selection.h"

namespace tutti::core {

// What a call of `bytes` with a predefined operation gets.
inline Selection Foresee(std::span<const Rule> tuning, Collective collective, size_t bytes,
                         const Shape& shape, bool reproducible) {
  return Select(tuning, collective, IsSelectedBySize(collective) ? bytes : 0, shape,
                reproducible && Reduces(collective) ? Ordering::kReproducible : Ordering::kAny);
}

}  // namespace tutti::core
