#pragma once

#include "comm/diagnostics/ages.h"
#include "comm/engine.h"
#include "request/snapshot.h"

namespace tutti::core {

// `ages` has looked since the engine last made progress. The snapshot's size is bounded.
Snapshot TakeSnapshot(Engine& engine, const Ages& ages, Instant now);

}  // namespace tutti::core
