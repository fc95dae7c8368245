// The entry points that free what a collective may still be using.

#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

template <class Handle>
int FreeUnlessInUse(Entry entry, Handle* handle, Handle null,
                    bool (Operations::*postpone)(Handle)) {
  if (handle != nullptr) {
    const EngineGuard guard(session->scheduler);
    if ((session->operations.*postpone)(*handle)) {
      *handle = null;
      return MPI_SUCCESS;
    }
  }
  return CallNative(entry, handle);
}

int FreeType(MPI_Datatype* type) {
  return FreeUnlessInUse(Entry::MPI_Type_free, type, MPI_DATATYPE_NULL,
                         &Operations::PostponeFreeOfType);
}

int FreeOperation(MPI_Op* operation) {
  return FreeUnlessInUse(Entry::MPI_Op_free, operation, MPI_OP_NULL,
                         &Operations::PostponeFreeOfOperation);
}

}  // namespace

void ServeFreeingCalls() {
  Serve<FreeType>(Entry::MPI_Type_free);
  Serve<FreeOperation>(Entry::MPI_Op_free);
}

}  // namespace tutti::core::mpi
