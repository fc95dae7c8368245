// Random programs: mixed collectives, all outstanding at once, on communicators that overlap.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tests/coll/ml/job.h"

namespace tutti::test {

// Each rank starts them in an order of its own, as far as MPI's rules allow, and frees the
// communicators before it waits. The communicators' counters wrap on the way.
void RunRandomProgram(Job& job, uint64_t seed, size_t calls, size_t max_elements);

}  // namespace tutti::test
