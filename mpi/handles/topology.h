// The topologies of the native communicators.
#pragma once

#include <mpi.h>

#include <memory>

#include "coll/ml/call/neighborhood.h"

namespace tutti::core::mpi {

// Null if `comm` has none. It sends no message, and is called without the engine lock.
std::shared_ptr<const Neighborhood> ReadNeighborhood(MPI_Comm comm);

}  // namespace tutti::core::mpi
