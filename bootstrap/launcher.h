// Joins the job that this process was started in.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Speaks PMI-1 (`tutti run`, Hydra) or PMIx (Open MPI's mpirun, srun), whichever the environment
// offers. With no launcher, the process is a job of one rank.
//
// Destroying the result takes leave of the launcher, and a process cannot join it again.
absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToLauncher();

}  // namespace tutti::core
