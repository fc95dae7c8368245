// Brings the ranks of a real job together, and parts them again. Both calls are collective.
#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "bootstrap/introduction.h"
#include "comm/engine.h"
#include "transport/net/wire.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// What the drop-in brings to the start of an engine.
struct NativeSide {
  std::string name;       // The MPI's, with its version.
  absl::Status obstacle;  // Why this rank cannot be served safely.
  Abilities abilities;    // This rank's; and after the start, those of all.
  // Opens a wire over the native MPI. It is collective.
  std::function<std::unique_ptr<Wire>(Scheduler& scheduler)> open_wire;
};

// Reads the settings and checks that the ranks agree on them, finds the layout, connects the
// transports and starts the progress thread. Fails on all ranks or on none. It takes three
// exchanges, and a fourth if UCX is needed. Without a native MPI to leave the job to, a fault in
// the site's settings makes it start again without them.
absl::StatusOr<std::unique_ptr<Engine>> StartEngine(OutOfBand& out_of_band, Threading threading,
                                                    NativeSide* native = nullptr);

// Waits until no rank needs this one. Reports a failure of the job, but does not hang on it.
absl::Status StopEngine(std::unique_ptr<Engine> engine);

}  // namespace tutti::core
