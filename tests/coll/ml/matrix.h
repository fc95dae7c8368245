// The generated matrix. Each sweep covers some dimensions in full, and draws the others (form,
// content, datatype, in place, shared or private buffers) at random, `draws` times for each point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "tests/coll/ml/job.h"

namespace tutti::test {

struct Sweep {
  int draws = 1;
  std::optional<core::Collective> collective;  // Only this one.
  std::optional<size_t> only;                  // Only the case with this number, as faults give it.
};

// Algorithm x hierarchy x root x size, from nothing to many fragments, which are kept tiny.
// Both sweeps return the number of cases that ran.
size_t SweepShapes(Job& job, const Sweep& sweep);

// Algorithm x route x sizes on and beside every boundary between routes and fragments, for as
// long as a buffer stays within `max_bytes`.
size_t SweepSizes(Job& job, const Sweep& sweep, size_t max_bytes);

// Every collective at a few sizes, with the built-in rules and as if each rank had a core.
size_t SweepDefaults(Job& job, const Sweep& sweep, size_t max_bytes);

}  // namespace tutti::test
