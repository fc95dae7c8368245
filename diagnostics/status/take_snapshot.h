#pragma once

#include "comm/engine.h"
#include "diagnostics/request_ages.h"
#include "request/snapshot.h"

namespace tutti::core {

// `ages` has looked since the engine last made progress. The snapshot's size is bounded.
Snapshot TakeSnapshot(Engine& engine, const RequestAges& ages, Instant now);

}  // namespace tutti::core
