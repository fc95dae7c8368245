// Reasons to leave a whole job to the native MPI.
#pragma once

#include "absl/status/status.h"
#include "base/settings.h"

namespace tutti::core::mpi {

// Why the settings leave this program out, or OK.
absl::Status FindExclusion(const Settings& settings);

// That, or why this rank cannot be served safely, or OK.
absl::Status FindObstacle(const Settings& settings);

}  // namespace tutti::core::mpi
