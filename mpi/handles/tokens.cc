#include "mpi/handles/tokens.h"

#include <cstdlib>
#include <new>

namespace tutti::core::mpi {

// A token that is still out is the program's to free, perhaps later in MPI_Finalize.
Tokens::~Tokens() {
  closed_ = true;
  for (MPI_Request& handle : generalized_) {
    if (FindIssued(handle) == nullptr) PMPI_Request_free(&handle);
  }
}

// It is complete from the start, so that a native call which gets hold of it calls back at once.
void Tokens::MintGeneralized(Token& token) {
  {
    const ScopedUnlock unlocked(scheduler_);
    const auto query = [](void* state, MPI_Status*) { return OnNativeAccess(state); };
    const auto cancel = [](void* state, int) { return OnNativeAccess(state); };
    if (PMPI_Grequest_start(query, OnNativeAccess, cancel, nullptr, &token.handle) != MPI_SUCCESS) {
      throw std::bad_alloc();
    }
    PMPI_Grequest_complete(token.handle);
  }
  generalized_.push_back(token.handle);
  by_handle_.Insert(token.handle, token);
}

// Open MPI's Fortran bindings store pointers in the request of a persistent collective, so this is
// a real one, which never starts.
Token& Tokens::MintPersistent() {
  static int sent = 0;
  static int received = 0;
  static constexpr int kCount = 1;
  static constexpr int kDisplacement = 0;
  static const MPI_Datatype type = MPI_INT;
  const Entry entry =
      NativeHas(Entry::MPI_Alltoallw_init) ? Entry::MPI_Alltoallw_init : Entry::MPIX_Alltoallw_init;
  Token& token = persistent_.Take();
  token.reusable = false;
  {
    const ScopedUnlock unlocked(scheduler_);
    if (CallNative(entry, &sent, &kCount, &kDisplacement, &type, &received, &kCount, &kDisplacement,
                   &type, MPI_COMM_SELF, MPI_INFO_NULL, &token.handle) != MPI_SUCCESS) {
      throw std::bad_alloc();
    }
  }
  by_handle_.Insert(token.handle, token);
  return token;
}

void Tokens::Destroy(Token& token) {
  MPI_Request handle = token.handle;
  by_handle_.Erase(handle);
  persistent_.Return(token);
  const ScopedUnlock unlocked(scheduler_);
  PMPI_Request_free(&handle);
}

int Tokens::OnNativeAccess(void* /*state*/) {
  if (closed_) return MPI_SUCCESS;
  Notify("the request of a collective was used again after it had completed");
  std::abort();  // The native MPI may hold its lock, so not MPI_Abort.
}

}  // namespace tutti::core::mpi
