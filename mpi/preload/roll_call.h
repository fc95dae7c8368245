// Makes sure that every rank of the job has Tutti, before Tutti makes any collective call.
#pragma once

#include <cstdint>

namespace tutti::core::mpi {

// Returns a communicator of Tutti's own, if all ranks call it. Otherwise it says why and ends the
// process.
uintptr_t CallRoll(uintptr_t world);

}  // namespace tutti::core::mpi
