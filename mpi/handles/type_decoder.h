// Asks the native MPI how a datatype was built, and builds the same for the engine.
#pragma once

#include "absl/status/statusor.h"
#include "datatype/datatype.h"
#include "mpi/native.h"

namespace tutti::core::mpi {

// A predefined type for which the engine has no arithmetic, such as MPI_REAL16, becomes bytes. This
// calls the native MPI, so not under the engine lock.
absl::StatusOr<Ref<Datatype>> DecodeType(MPI_Datatype type);

}  // namespace tutti::core::mpi
