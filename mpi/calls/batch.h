// The program's array of requests during one test or wait call, which holds at least one token.
// The engine's part goes to the completion table, and the native MPI gets the array with a stand-in
// for each token.
#pragma once

#include "absl/container/inlined_vector.h"
#include "mpi/calls/completion_forms.h"
#include "mpi/session.h"

namespace tutti::core::mpi {

// What a call reports for a null or inactive request, and for a collective. MPI_ERROR is for the
// calls that complete several requests to write.
inline void ReportEmpty(MPI_Status* status) {
  if (status == MPI_STATUS_IGNORE) return;
  const int untouched = status->MPI_ERROR;
  *status = session->empty_status;
  status->MPI_ERROR = untouched;
}

[[gnu::always_inline]] inline void Retire(Token& token, MPI_Request& handle) {
  const bool persistent = token.request->persistent();
  if (token.request->started()) token.request->Retire();
  if (persistent) return;
  session->tokens.Return(token);
  handle = MPI_REQUEST_NULL;
}

[[gnu::cold]] int RetireWithError(Token& token, MPI_Request& handle);

// Hands the outcome of a request that is not pending to the program, and returns its code.
[[gnu::always_inline]] inline int Conclude(Token& token, MPI_Request& handle, MPI_Status* status) {
  ReportEmpty(status);
  if (!token.request->status().ok()) return RetireWithError(token, handle);
  Retire(token, handle);
  return MPI_SUCCESS;
}

class Batch {
 public:
  explicit Batch(const Completing& given);

  // Returns the code for the program.
  int Complete();

 private:
  template <class T>
  using List = absl::InlinedVector<T, 8>;

  int WaitForEither();
  int CompleteOnce(const Completing& given);
  int CompleteTokens(CompletionCall call);
  int PassToNative(const Completing& given, MPI_Request first_stand_in = MPI_REQUEST_NULL);
  // Adds tokens to the statuses that the native MPI has filled, and returns the code for both.
  int ConcludeSeveral(const Completing& given, int code, int picked);

  const Completing& given_;
  List<Request*> requests_;
  List<Token*> tokens_;
  List<int> positions_;
  List<int> picked_;  // Indices of the lists above.
  bool has_native_ = false;
};

}  // namespace tutti::core::mpi
