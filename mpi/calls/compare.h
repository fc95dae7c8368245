// TUTTI_COMPARE in the drop-in: times the collectives of both libraries alike, from the start call
// to the test or wait call that completes them. Persistent and neighbourhood collectives stay with
// Tutti: the first cannot change sides, and some MPIs get the second wrong.
#pragma once

#include "coll/ml/call/call.h"
#include "coll/ml/call/collective_context.h"

namespace tutti::core::mpi {

// Puts its functions in front of those in the table, if the setting asks for it.
void InterposeComparison(const std::string& native_mpi);

// Whether the native MPI gets this call. Under the engine lock.
bool IsNativeTurn(CollectiveContext& context, const Call& call, CallForm form);

}  // namespace tutti::core::mpi
