#pragma once

#include "comm/engine.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Collective. Called once, when the transports are connected and before the background thread runs.
inline absl::Status StartDiagnostics(Engine&, OutOfBand&) { return absl::OkStatus(); }

}  // namespace tutti::core
