// A rank's side of PMIx.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Loads libpmix only now: linked in, it would displace the newer one that a native MPI brings.
absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmix();

}  // namespace tutti::core
