// The eight test and wait calls, on any mixture of tokens and the host's requests.

#include <optional>

#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// MPI_ERROR is for the calls that complete several requests to write.
void Report(const MPI_Status& outcome, MPI_Status* status) {
  if (status == MPI_STATUS_IGNORE) return;
  const int untouched = status->MPI_ERROR;
  *status = outcome;
  status->MPI_ERROR = untouched;
}

[[TUTTI_KEPT_WARM, gnu::hot]] void Retire(Token& token, MPI_Request& handle) {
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

// Hands the outcome of a request that is not pending to the program.
[[gnu::always_inline]] inline int Conclude(Token& token, MPI_Request& handle, MPI_Status* status) {
  Report(session->empty_status, status);
  if (!token.request->status().ok()) return ConcludeWithError(token, handle);
  Retire(token, handle);
  return MPI_SUCCESS;
}

// The program's array, as the completion table wants it.
class Batch {
 public:
  explicit Batch(std::span<MPI_Request> handles)
      : handles_(handles),
        storage_(session->scheduler.blocks(), handles.size() * sizeof(Request*)),
        requests_(reinterpret_cast<Request**>(storage_.data()), handles.size()) {
    for (size_t i = 0; i < handles.size(); ++i) requests_[i] = &RequestFor(handles[i]);
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    for (Request* request : requests_) {
      if (request->kind() == RequestKind::kHost) static_cast<HostRequest*>(request)->Release();
    }
  }

  Requests requests() const { return requests_; }

  int Conclude(int index, MPI_Status* status) {
    Request& request = *requests_[index];
    if (request.kind() == RequestKind::kHost && request.started()) {
      const MPI_Status& outcome = static_cast<HostRequest&>(request).host_status();
      Report(outcome, status);
      return outcome.MPI_ERROR;
    }
    if (Token* token = session->tokens.FindIssued(handles_[index])) {
      requests_[index] = &session->null_request;
      return mpi::Conclude(*token, handles_[index], status);
    }
    Report(session->empty_status, status);
    return MPI_SUCCESS;
  }

  // `index` is what TestAny or WaitAny returned.
  int ConcludeAny(int index, int* reported, MPI_Status* status) {
    *reported = index >= 0 ? index : MPI_UNDEFINED;
    if (index == kNoneStarted) Report(session->empty_status, status);
    return index >= 0 ? Conclude(index, status) : MPI_SUCCESS;
  }

  int ConcludeAll(MPI_Status* statuses) {
    return ConcludeSeveral(static_cast<int>(handles_.size()), nullptr, statuses);
  }

  // `count` is what TestSome or WaitSome returned.
  int ConcludeSome(int count, int* reported, const int* indices, MPI_Status* statuses) {
    *reported = count == kNoneStarted ? MPI_UNDEFINED : count;
    return ConcludeSeveral(count, indices, statuses);
  }

 private:
  static Request& RequestFor(MPI_Request& handle) {
    if (handle == MPI_REQUEST_NULL) return session->null_request;
    Token* token = session->tokens.FindIssued(handle);
    return token != nullptr ? *token->request : session->host_completion.Adopt(handle);
  }

  int ConcludeSeveral(int count, const int* indices, MPI_Status* statuses) {
    const bool wanted = statuses != MPI_STATUSES_IGNORE;
    bool failed = false;
    for (int i = 0; i < count; ++i) {
      const int code =
          Conclude(indices == nullptr ? i : indices[i], wanted ? &statuses[i] : MPI_STATUS_IGNORE);
      if (wanted) statuses[i].MPI_ERROR = code;
      failed |= code != MPI_SUCCESS;
    }
    return failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
  }

  std::span<MPI_Request> handles_;
  PooledBytes storage_;
  std::span<Request*> requests_;
};

// Runs `complete` on the array, unless the host can take the call as it stands.
template <class Function>
std::optional<int> OfferToEngine(int count, MPI_Request* array, Function complete) {
  if (!session->tokens.any_out() || count <= 0 || array == nullptr) return std::nullopt;
  const Visit visit(session->scheduler);
  const std::span handles(array, count);
  if (session->idle() && !session->tokens.AnyAmong(handles)) return std::nullopt;
  Batch batch(handles);
  return complete(batch);
}

// The host cannot be left to refuse it, since the array may hold tokens.
int RefuseNull(Entry entry) { return Raise(MPI_COMM_WORLD, NullArgument(NameOf(entry))); }

[[gnu::noinline]] int WaitForHosts(MPI_Request* handle, MPI_Status* status) {
  const auto code = OfferToEngine(1, handle, [&](Batch& batch) {
    session->completion->Wait(*batch.requests()[0]);
    return batch.Conclude(0, status);
  });
  return code ? *code : Next(Entry::MPI_Wait, handle, status);
}

[[TUTTI_KEPT_WARM, gnu::hot]] int Wait(MPI_Request* handle, MPI_Status* status) {
  Session& state = *session;
  if (state.tokens.any_out() && handle != nullptr) {
    const Visit visit(state.scheduler);
    if (Token* token = state.tokens.FindIssued(*handle)) {
      state.completion->Wait(*token->request);
      return Conclude(*token, *handle, status);
    }
  }
  return WaitForHosts(handle, status);
}

int Test(MPI_Request* handle, int* done, MPI_Status* status) {
  if (done == nullptr) return RefuseNull(Entry::MPI_Test);
  const auto code = OfferToEngine(1, handle, [&](Batch& batch) {
    *done = session->completion->Test(*batch.requests()[0]);
    return *done ? batch.Conclude(0, status) : MPI_SUCCESS;
  });
  return code ? *code : Next(Entry::MPI_Test, handle, done, status);
}

int Waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  if (count > 0 && index == nullptr) return RefuseNull(Entry::MPI_Waitany);
  const auto code = OfferToEngine(count, handles, [&](Batch& batch) {
    return batch.ConcludeAny(session->completion->WaitAny(batch.requests()), index, status);
  });
  return code ? *code : Next(Entry::MPI_Waitany, count, handles, index, status);
}

int Testany(int count, MPI_Request* handles, int* index, int* done, MPI_Status* status) {
  if (count > 0 && (index == nullptr || done == nullptr)) return RefuseNull(Entry::MPI_Testany);
  const auto code = OfferToEngine(count, handles, [&](Batch& batch) {
    const int found = session->completion->TestAny(batch.requests());
    *done = found != kNoneComplete;
    return batch.ConcludeAny(found, index, status);
  });
  return code ? *code : Next(Entry::MPI_Testany, count, handles, index, done, status);
}

[[TUTTI_KEPT_WARM]] int Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  const auto code = OfferToEngine(count, handles, [&](Batch& batch) {
    session->completion->WaitAll(batch.requests());
    return batch.ConcludeAll(statuses);
  });
  return code ? *code : Next(Entry::MPI_Waitall, count, handles, statuses);
}

int Testall(int count, MPI_Request* handles, int* done, MPI_Status* statuses) {
  if (count > 0 && done == nullptr) return RefuseNull(Entry::MPI_Testall);
  const auto code = OfferToEngine(count, handles, [&](Batch& batch) {
    *done = session->completion->TestAll(batch.requests());
    return *done ? batch.ConcludeAll(statuses) : MPI_SUCCESS;
  });
  return code ? *code : Next(Entry::MPI_Testall, count, handles, done, statuses);
}

template <Entry kEntry, int (CompletionTable::*kComplete)(Requests, std::span<int>)>
int Some(int count, MPI_Request* handles, int* completed, int* indices, MPI_Status* statuses) {
  if (count > 0 && (completed == nullptr || indices == nullptr)) return RefuseNull(kEntry);
  const auto code = OfferToEngine(count, handles, [&](Batch& batch) {
    CompletionTable* table = session->completion.operator->();
    const int found = (table->*kComplete)(batch.requests(), std::span(indices, count));
    return batch.ConcludeSome(found, completed, indices, statuses);
  });
  return code ? *code : Next(kEntry, count, handles, completed, indices, statuses);
}

}  // namespace

void ServeCompletionCalls() {
  Serve(Entry::MPI_Wait, Wait);
  Serve(Entry::MPI_Test, Test);
  Serve(Entry::MPI_Waitany, Waitany);
  Serve(Entry::MPI_Testany, Testany);
  Serve(Entry::MPI_Waitall, Waitall);
  Serve(Entry::MPI_Testall, Testall);
  Serve(Entry::MPI_Waitsome, Some<Entry::MPI_Waitsome, &CompletionTable::WaitSome>);
  Serve(Entry::MPI_Testsome, Some<Entry::MPI_Testsome, &CompletionTable::TestSome>);
}

}  // namespace tutti::core::mpi
