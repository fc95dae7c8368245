#pragma once

#include "comm/engine.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Puts the rules of TUTTI_TUNING in force, unless the ranks' rules differ. Collective. Called once,
// when the transports are connected and before the progress thread runs.
absl::Status LoadTuning(Engine& engine, OutOfBand& out_of_band);

}  // namespace tutti::core
