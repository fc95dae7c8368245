#include "mpi/calls/batch.h"

#include <algorithm>
#include <numeric>

#include "absl/cleanup/cleanup.h"

namespace tutti::core::mpi {
namespace {

MPI_Status* At(MPI_Status* statuses, int index) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

// Whether a native call that returned `code` has filled in its statuses.
bool FilledStatuses(int code) {
  if (code == MPI_SUCCESS) return true;
  const ScopedUnlock unlocked(session->scheduler);
  PMPI_Error_class(code, &code);
  return code == MPI_ERR_IN_STATUS;
}

}  // namespace

[[gnu::noinline]] int RetireWithError(Token& token, MPI_Request& handle) {
  const absl::Status error = token.request->status();
  MPI_Comm comm = token.comm;
  Retire(token, handle);
  return session->Fail(comm, error);
}

[[gnu::hot, gnu::flatten]] Batch::Batch(const Completing& given) : given_(given) {
  for (int i = 0; i < given.count; ++i) {
    if (given.handles[i] == MPI_REQUEST_NULL) continue;
    Token* token = session->tokens.FindIssued(given.handles[i]);
    has_native_ |= token == nullptr;
    if (token == nullptr) continue;
    requests_.push_back(token->request);
    tokens_.push_back(token);
    positions_.push_back(i);
  }
  picked_.resize(tokens_.size());
}

int Batch::Complete() {
  if (!given_.sound()) return PassToNative(given_);
  if (!given_.call.waits) return CompleteOnce(given_);
  if (given_.call.picks()) return has_native_ ? WaitForEither() : CompleteOnce(given_);
  if (session->interleaves) {
    // Only for a while: MPICH advances a file's request only in the calls that are given it.
    const Instant deadline = Clock::now() + std::chrono::milliseconds(10);
    while (CompleteTokens({CompletionCall::kAll, false}) != 0 && Clock::now() < deadline) {
      session->progress.DriveNative();
    }
  }
  return CompleteOnce(given_);
}

// Neither library can wait for the other's requests, so this is a series of tests. But Open MPI 4's
// MPI_Testany drops the error of a persistent request.
[[gnu::noinline]] int Batch::WaitForEither() {
  if (std::ranges::none_of(requests_, &Request::started)) return PassToNative(given_);
  if (native_is_open_mpi && given_.call.scope == CompletionCall::kAny) {
    const int code = PassToNative(given_, Wakeup(requests_).handle());
    if (code != MPI_SUCCESS || *given_.indices != positions_[0]) return code;
    has_native_ = false;
    return CompleteOnce(given_);
  }
  int flag = 0;
  const Completing test = given_.AsTest(flag);
  int code = CompleteOnce(test);
  while (code == MPI_SUCCESS && test.found() == kNoneComplete) code = CompleteOnce(test);
  return code;
}

[[gnu::hot, gnu::flatten, gnu::noinline]] int Batch::CompleteOnce(const Completing& given) {
  const CompletionCall call = given.call;
  // The engine goes on by itself while the native MPI waits: see Session::Serves.
  const bool native_first = has_native_ && call.waits;
  int picked = native_first ? 0 : CompleteTokens(call);
  int code = MPI_SUCCESS;
  if (has_native_) {
    code = PassToNative(given);
  } else {
    Progress& progress = session->progress;
    picked == kNoneComplete ? progress.DriveNative() : progress.DriveNativeNowAndThen();
    given.SetFound(call.picks() ? kNoneStarted : picked);
  }
  if (call.scope == CompletionCall::kAny) {
    if (code != MPI_SUCCESS || given.found() == 1) return code;
    if (picked != kNoneStarted) given.SetFound(picked);
    if (given.found() == kNoneStarted) ReportEmpty(given.statuses);
    if (picked != 1) return code;
    *given.indices = positions_[picked_[0]];
    return Conclude(*tokens_[picked_[0]], given.handles[*given.indices], given.statuses);
  }
  if (!FilledStatuses(code)) return code;
  if (call.scope == CompletionCall::kAll) {
    if (code == MPI_SUCCESS && given.found() == kNoneComplete) return code;
    // Open MPI returns at the first error, and MPICH waits for the rest.
    if (native_first && (code == MPI_SUCCESS || !native_is_open_mpi)) CompleteTokens(call);
    if (!has_native_ && given.statuses != MPI_STATUSES_IGNORE) {
      std::fill_n(given.statuses, given.count, session->empty_status);
    }
    std::iota(picked_.begin(), picked_.end(), 0);
    picked = static_cast<int>(picked_.size());
  }
  return ConcludeSeveral(given, code, picked);
}

int Batch::CompleteTokens(CompletionCall call) {
  return session->completion->Complete(call, requests_, picked_);
}

// A pending token must keep MPI_Testall from completing the others.
[[gnu::noinline]] int Batch::PassToNative(const Completing& given, MPI_Request first_stand_in) {
  const bool blocks = given.entry() == Entry::MPI_Testall;
  for (size_t i = 0; i < requests_.size(); ++i) {
    given.handles[positions_[i]] =
        blocks && requests_[i]->pending() ? session->progress.never_complete() : MPI_REQUEST_NULL;
  }
  if (first_stand_in != MPI_REQUEST_NULL) given.handles[positions_[0]] = first_stand_in;
  // An error handler may throw.
  const absl::Cleanup restore = [&] {
    for (size_t i = 0; i < tokens_.size(); ++i) given.handles[positions_[i]] = tokens_[i]->handle;
  };
  const ScopedUnlock unlocked(session->scheduler);
  return given.PassTo(*native_functions);
}

int Batch::ConcludeSeveral(const Completing& given, int code, int picked) {
  const bool lists = given.call.picks();
  int filled = lists ? std::max(given.found(), 0) : given.count;
  // A native call that succeeds leaves MPI_ERROR alone, but a failed token makes it matter.
  const auto failed = [](const Request* request) { return !request->status().ok(); };
  if (code == MPI_SUCCESS && given.statuses != MPI_STATUSES_IGNORE &&
      std::ranges::any_of(requests_, failed)) {
    for (int i = 0; i < filled; ++i) given.statuses[i].MPI_ERROR = MPI_SUCCESS;
  }
  for (const int i : std::span(picked_).first(std::max(picked, 0))) {
    MPI_Status* status = At(given.statuses, lists ? filled : positions_[i]);
    if (lists) given.indices[filled++] = positions_[i];
    const int own = requests_[i]->pending()
                        ? MPI_ERR_PENDING
                        : Conclude(*tokens_[i], given.handles[positions_[i]], status);
    if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = own;
    if (own != MPI_SUCCESS && code == MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
  }
  if (lists && picked != kNoneStarted) given.SetFound(filled);
  return code;
}

}  // namespace tutti::core::mpi
