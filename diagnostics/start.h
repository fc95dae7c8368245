// Gives an engine the diagnostics that its settings ask for.
#pragma once

#include "comm/engine.h"

namespace tutti::core {

// Called once, before the progress thread runs.
absl::Status StartDiagnostics(Engine& engine);

}  // namespace tutti::core
