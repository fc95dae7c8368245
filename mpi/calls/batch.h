// The program's array of requests during one test or wait call, which holds at least one token.
// The engine's part goes to the completion table, and the native MPI gets the program's own call
// with a stand-in for each token.
#pragma once

#include <span>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "mpi/session.h"

namespace tutti::core::mpi {

// Hands the outcome of a request that is not pending to the program, and returns its code.
int Conclude(Token& token, MPI_Request& handle, MPI_Status* status);
// What a call reports for a null or inactive request, and for a collective.
void ReportEmpty(MPI_Status* status);

class Batch {
 public:
  explicit Batch(std::span<MPI_Request> handles);

  bool has_tokens() const { return !requests_.empty(); }
  bool has_native() const { return has_native_; }
  // The tokens' requests. A token's number counts among these.
  Requests requests() const { return requests_; }
  int PositionOf(int token) const { return positions_[token]; }

  // Makes the native call on the array, with `stand_in(request)` in the place of each token.
  template <class StandIn, class... Results>
  int CallNativeWith(const StandIn& stand_in, Entry entry, Results... results) {
    for (size_t i = 0; i < requests_.size(); ++i) handles_[positions_[i]] = stand_in(*requests_[i]);
    // An error handler may throw.
    const absl::Cleanup restore = [this] {
      for (size_t i = 0; i < tokens_.size(); ++i) handles_[positions_[i]] = tokens_[i]->handle;
    };
    const ScopedUnlock unlocked(session->scheduler);
    return CallNative(entry, static_cast<int>(handles_.size()), handles_.data(), results...);
  }

  // Each takes the native call's code, if one was made, and returns the code for the program.

  // `token` is what the table's TestAny or WaitAny returned.
  int ConcludeAny(int token, int* index, MPI_Status* status);
  int ConcludeAll(int code, MPI_Status* statuses);
  // Adds the complete tokens to the `*count` requests that the native MPI has reported.
  int ConcludeSome(int code, int* count, int* indices, MPI_Status* statuses);

 private:
  template <class T>
  using List = absl::InlinedVector<T, 8>;

  void ClearErrorsIfTokenFailed(int code, int count, MPI_Status* statuses) const;

  std::span<MPI_Request> handles_;
  List<Request*> requests_;
  List<Token*> tokens_;
  List<int> positions_;
  bool has_native_ = false;
};

// Whether a native call that returned `code` has filled in its statuses.
bool FilledStatuses(int code);

}  // namespace tutti::core::mpi
