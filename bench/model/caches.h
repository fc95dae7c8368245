// Which cores hold each line of shared memory, and what it costs to move it. Caches never fill up,
// and private memory is always cached.
#pragma once

#include "bench/model/machine.h"

namespace tutti::model {

// The same in all processes of a host.
using Line = uint64_t;
inline constexpr Line kPrivate = 0;

void OpenCaches();
void FindSharedMemory();
Line LineAt(uint64_t address);

// Each returns when it is done. Stores become visible in order, so not before `after`.
Picos LoadLine(Line line, Picos start);
Picos StoreLine(Line line, Picos start, Picos after, bool streaming);
Picos CopyInKernel(int other_core, int64_t bytes, bool inward);

}  // namespace tutti::model
