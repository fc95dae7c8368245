#include "mpi/tokens.h"

#include <cstdlib>

namespace tutti::core::mpi {

Tokens::~Tokens() {
  closing_ = true;
  for (Token& token : all_) PMPI_Request_free(&token.handle);
}

Token& Tokens::Mint() {
  MPI_Request handle = MPI_REQUEST_NULL;
  {
    const Excursion outside(scheduler_);
    const auto query = [](void* state, MPI_Status*) { return OnHostAccess(state); };
    const auto cancel = [](void* state, int) { return OnHostAccess(state); };
    const int code = PMPI_Grequest_start(query, OnHostAccess, cancel, this, &handle);
    if (code != MPI_SUCCESS) {  // The operation has started, and nobody could wait for it.
      Notify(MessageOf(HostStatus(code, "MPI_Grequest_start")));
      PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    PMPI_Grequest_complete(handle);
  }
  Token& token = all_.emplace_back(Token{.handle = handle});
  by_handle_.Insert(handle, token);
  return token;
}

int Tokens::OnHostAccess(void* state) {
  if (static_cast<Tokens*>(state)->closing_) return MPI_SUCCESS;
  Notify(
      "the request of a collective reached the host MPI: it was used again after it completed, or "
      "passed to a PMPI_ function, or to a Fortran MPI library that was loaded after MPI_Init");
  std::abort();  // The host may hold its lock, so not MPI_Abort.
}

}  // namespace tutti::core::mpi
