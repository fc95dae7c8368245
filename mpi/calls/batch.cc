#include "mpi/calls/batch.h"

#include <algorithm>

namespace tutti::core::mpi {
namespace {

void Retire(Token& token, MPI_Request& handle) {
  const bool persistent = token.request->persistent();
  if (token.request->started()) token.request->Retire();
  if (persistent) return;
  session->tokens.Return(token);
  handle = MPI_REQUEST_NULL;
}

[[gnu::noinline]] int ConcludeWithError(Token& token, MPI_Request& handle) {
  const absl::Status error = token.request->status();
  MPI_Comm comm = token.comm;
  Retire(token, handle);
  return session->Fail(comm, error);
}

MPI_Status* At(MPI_Status* statuses, int index) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

void SetError(MPI_Status* status, int code) {
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = code;
}

}  // namespace

// MPI_ERROR is for the calls that complete several requests to write.
void ReportEmpty(MPI_Status* status) {
  if (status == MPI_STATUS_IGNORE) return;
  const int untouched = status->MPI_ERROR;
  *status = session->empty_status;
  status->MPI_ERROR = untouched;
}

int Conclude(Token& token, MPI_Request& handle, MPI_Status* status) {
  ReportEmpty(status);
  if (!token.request->status().ok()) return ConcludeWithError(token, handle);
  Retire(token, handle);
  return MPI_SUCCESS;
}

bool FilledStatuses(int code) {
  if (code == MPI_SUCCESS) return true;
  const ScopedUnlock unlocked(session->scheduler);
  PMPI_Error_class(code, &code);
  return code == MPI_ERR_IN_STATUS;
}

Batch::Batch(std::span<MPI_Request> handles) : handles_(handles) {
  for (size_t i = 0; i < handles.size(); ++i) {
    if (handles[i] == MPI_REQUEST_NULL) continue;
    Token* token = session->tokens.FindIssued(handles[i]);
    has_native_ |= token == nullptr;
    if (token == nullptr) continue;
    requests_.push_back(token->request);
    tokens_.push_back(token);
    positions_.push_back(static_cast<int>(i));
  }
}

int Batch::ConcludeAny(int token, int* index, MPI_Status* status) {
  *index = token >= 0 ? positions_[token] : MPI_UNDEFINED;
  if (token == kNoneStarted) ReportEmpty(status);
  return token >= 0 ? Conclude(*tokens_[token], handles_[*index], status) : MPI_SUCCESS;
}

// A native call that succeeds leaves MPI_ERROR alone, but a failed token makes it matter.
void Batch::ClearErrorsIfTokenFailed(int code, int count, MPI_Status* statuses) const {
  const auto failed = [](const Request* request) { return !request->status().ok(); };
  if (code != MPI_SUCCESS || std::ranges::none_of(requests_, failed)) return;
  for (int i = 0; i < count; ++i) SetError(At(statuses, i), MPI_SUCCESS);
}

int Batch::ConcludeAll(int code, MPI_Status* statuses) {
  if (!has_native_ && statuses != MPI_STATUSES_IGNORE) {
    std::fill_n(statuses, handles_.size(), session->empty_status);
  }
  ClearErrorsIfTokenFailed(code, static_cast<int>(handles_.size()), statuses);
  for (size_t i = 0; i < tokens_.size(); ++i) {
    MPI_Status* status = At(statuses, positions_[i]);
    const int own = requests_[i]->pending()
                        ? MPI_ERR_PENDING
                        : Conclude(*tokens_[i], handles_[positions_[i]], status);
    SetError(status, own);
    if (own != MPI_SUCCESS && code == MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
  }
  return code;
}

int Batch::ConcludeSome(int code, int* count, int* indices, MPI_Status* statuses) {
  ClearErrorsIfTokenFailed(code, *count, statuses);
  for (size_t i = 0; i < tokens_.size(); ++i) {
    if (!requests_[i]->started()) continue;
    if (*count == MPI_UNDEFINED) *count = 0;
    if (requests_[i]->pending()) continue;
    MPI_Status* status = At(statuses, *count);
    indices[(*count)++] = positions_[i];
    const int own = Conclude(*tokens_[i], handles_[positions_[i]], status);
    SetError(status, own);
    if (own != MPI_SUCCESS && code == MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
  }
  return code;
}

}  // namespace tutti::core::mpi
