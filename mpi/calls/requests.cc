// The calls that start, inspect, cancel and free requests.

#include <vector>

#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// Gives a token to `function`, and any other handle to the native MPI.
template <class Function>
int OnTokenOrNative(Entry entry, MPI_Request* handle, Function function) {
  if (any_token_out.load(std::memory_order_relaxed) && handle != nullptr) {
    const EngineGuard guard(session->scheduler);
    if (Token* token = session->tokens.FindIssued(*handle)) return function(*token);
  }
  return CallNative(entry, handle);
}

int Refuse(const Token& token, const char* reason) {
  return session->Fail(token.comm, Error(Fault::kRequest, reason));
}

int StartToken(Token& token) {
  if (token.request->started()) {
    return Refuse(token, "MPI_Start needs a persistent request that is not active");
  }
  token.request->Start();
  return MPI_SUCCESS;
}

int Start(MPI_Request* handle) { return OnTokenOrNative(Entry::MPI_Start, handle, StartToken); }

// The native MPI gets each run of its own requests, so all start in the program's order.
int Startall(int count, MPI_Request* handles) {
  constexpr Entry kEntry = Entry::MPI_Startall;
  if (!any_token_out.load(std::memory_order_relaxed) || count <= 0 || handles == nullptr) {
    return CallNative(kEntry, count, handles);
  }
  const EngineGuard guard(session->scheduler);
  int code = MPI_SUCCESS;
  for (int next = 0; next < count && code == MPI_SUCCESS;) {
    const int first = next++;
    if (Token* token = session->tokens.FindIssued(handles[first])) {
      code = StartToken(*token);
      continue;
    }
    while (next < count && session->tokens.FindIssued(handles[next]) == nullptr) ++next;
    const ScopedUnlock unlocked(session->scheduler);
    code = CallNative(kEntry, next - first, handles + first);
  }
  return code;
}

int FreeRequest(MPI_Request* handle) {
  return OnTokenOrNative(Entry::MPI_Request_free, handle, [handle](Token& token) -> int {
    if (token.request->pending()) {
      return Refuse(token, "MPI_Request_free: a collective must complete before it is freed");
    }
    token.request->Free();
    session->tokens.Return(token);
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
  });
}

int Cancel(MPI_Request* handle) {
  return OnTokenOrNative(Entry::MPI_Cancel, handle, [](Token& token) {
    return Refuse(token, "MPI_Cancel: a collective cannot be cancelled");
  });
}

// The calls that only look change nothing, so the native MPI can answer them for a copy of the
// array in which each token has made way for a request of its own in the same state.
void PutStandIns(std::span<MPI_Request> handles) {
  if (!any_token_out.load(std::memory_order_relaxed)) return;
  const EngineGuard guard(session->scheduler);
  if (session->tokens.AnyIssued(handles)) session->scheduler.Test();
  for (MPI_Request& handle : handles) {
    const Token* token = session->tokens.FindIssued(handle);
    if (token == nullptr) continue;
    handle = !token->request->started()  ? MPI_REQUEST_NULL
             : token->request->pending() ? session->progress.never_complete()
                                         : session->progress.always_complete();
  }
}

template <Entry kEntry, class... Results>
int Inspect(MPI_Request handle, Results... results) {
  PutStandIns({&handle, 1});
  return CallNative(kEntry, handle, results...);
}

template <Entry kEntry, class... Results>
int InspectSeveral(int count, const MPI_Request* handles, Results... results) {
  if (!any_token_out.load(std::memory_order_relaxed) || count <= 0 || handles == nullptr) {
    return CallNative(kEntry, count, handles, results...);
  }
  std::vector<MPI_Request> copy(handles, handles + count);
  PutStandIns(copy);
  return CallNative(kEntry, count, copy.data(), results...);
}

template <Entry kEntry, class... Results>
void ServeInspectSeveral() {
  Serve<InspectSeveral<kEntry, Results..., MPI_Status*>>(kEntry);
}

}  // namespace

void ServeRequestCalls() {
  using enum Entry;
  Serve<Start>(MPI_Start);
  Serve<Startall>(MPI_Startall);
  Serve<FreeRequest>(MPI_Request_free);
  Serve<Cancel>(MPI_Cancel);
  Serve<Inspect<MPI_Request_get_status, int*, MPI_Status*>>(MPI_Request_get_status);
  Serve<Inspect<MPIX_Request_is_complete>>(MPIX_Request_is_complete);
  ServeInspectSeveral<MPI_Request_get_status_any, int*, int*>();
  ServeInspectSeveral<MPI_Request_get_status_all, int*>();
  ServeInspectSeveral<MPI_Request_get_status_some, int*, int*>();
}

}  // namespace tutti::core::mpi
