// Gives an engine the diagnostics that its settings ask for.
#pragma once

#include "comm/engine.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Called once, when the transports are connected and before the progress thread runs.
absl::Status StartDiagnostics(Engine& engine, OutOfBand& out_of_band);

}  // namespace tutti::core
