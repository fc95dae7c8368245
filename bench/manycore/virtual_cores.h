// Times a call as if every rank had a core of its own, on a machine that has too few.
//
// All ranks run on one real core, in slices of 25 us. Each has a virtual clock that runs only
// during its slices, whether it works or polls, and the rank whose clock is furthest behind goes
// next. The libraries see that clock, gain nothing by yielding, and with MANYCORE_PLENTY=1 are told
// of 256 cores.
#pragma once

#include <functional>

namespace tutti::bench {

inline constexpr int kMaxVirtualCores = 256;

// Both are collective over MPI_COMM_WORLD, whose ranks must be on one host.
void StartVirtualCores();
// Returns the latest clock at the end of `call`, in microseconds: the length of its critical path.
double TimeOnVirtualCores(const std::function<void()>& call);

}  // namespace tutti::bench
