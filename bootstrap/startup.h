// Brings the ranks of a real job together, and parts them again. Both calls are collective.
#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "comm/engine.h"
#include "transport/net/wire.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Opens a wire over the native MPI. It is collective.
using NativeWireFactory = std::function<std::unique_ptr<Wire>(Scheduler& scheduler)>;

// Reads the settings and checks that the ranks agree on them, finds the layout, connects the
// transports and starts the progress thread. Fails on all ranks or on none.
absl::StatusOr<std::unique_ptr<Engine>> StartEngine(
    OutOfBand& out_of_band, Threading threading,
    const NativeWireFactory& open_native_wire = nullptr);

// Waits until no rank needs this one. Reports a failure of the job, but does not hang on it.
absl::Status StopEngine(std::unique_ptr<Engine> engine);

}  // namespace tutti::core
