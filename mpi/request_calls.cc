// The calls that start, inspect, cancel and free requests.

#include <vector>

#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// Gives a token to `function`, and any other handle to the host.
template <class Function>
int OnTokenOrHost(Entry entry, MPI_Request* handle, Function function) {
  if (session->tokens.any_out() && handle != nullptr) {
    const Visit visit(session->scheduler);
    if (Token* token = session->tokens.FindIssued(*handle)) return function(*token);
  }
  return Next(entry, handle);
}

int Refuse(const Token& token, const char* reason) {
  return session->Fail(token.comm, Error(Fault::kRequest, reason));
}

[[TUTTI_KEPT_WARM]] int Start(MPI_Request* handle) {
  return OnTokenOrHost(Entry::MPI_Start, handle, [](Token& token) {
    if (token.request->started()) {
      return Refuse(token, "MPI_Start needs a persistent request that is not active");
    }
    token.request->Start();
    return MPI_SUCCESS;
  });
}

bool HoldsTokens(int count, const MPI_Request* handles) {
  if (!session->tokens.any_out() || count <= 0 || handles == nullptr) return false;
  const Visit visit(session->scheduler);
  return session->tokens.AnyAmong(std::span(handles, count));
}

int Startall(int count, MPI_Request* handles) {
  if (!HoldsTokens(count, handles)) return Next(Entry::MPI_Startall, count, handles);
  int code = MPI_SUCCESS;
  for (int i = 0; i < count && code == MPI_SUCCESS; ++i) code = Start(&handles[i]);
  return code;
}

int FreeRequest(MPI_Request* handle) {
  return OnTokenOrHost(Entry::MPI_Request_free, handle, [handle](Token& token) {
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
  return OnTokenOrHost(Entry::MPI_Cancel, handle, [](Token& token) {
    return Refuse(token, "MPI_Cancel: a collective cannot be cancelled");
  });
}

// The get_status calls change nothing, so the host can answer them for a copy of the array in
// which each token has made way for a request of its own in the same state.
class StandIns {
 public:
  StandIns(int count, const MPI_Request* handles) : handles_(handles, handles + count) {
    const Visit visit(session->scheduler);
    if (!session->idle()) session->Drive();
    for (MPI_Request& handle : handles_) {
      if (const Token* token = session->tokens.FindIssued(handle)) handle = For(*token->request);
    }
  }

  MPI_Request* data() { return handles_.data(); }

 private:
  static MPI_Request For(const Request& request) {
    if (!request.started()) return MPI_REQUEST_NULL;
    return request.pending() ? session->host_completion.pending_on_host()
                             : session->host_completion.complete_on_host();
  }

  std::vector<MPI_Request> handles_;
};

int GetStatus(MPI_Request handle, int* done, MPI_Status* status) {
  if (session->tokens.any_out()) handle = *StandIns(1, &handle).data();
  return Next(Entry::MPI_Request_get_status, handle, done, status);
}

template <Entry kEntry, class... Results>
int GetStatuses(int count, MPI_Request* handles, Results... results) {
  if (!session->tokens.any_out() || count <= 0 || handles == nullptr) {
    return Next(kEntry, count, handles, results...);
  }
  return Next(kEntry, count, StandIns(count, handles).data(), results...);
}

}  // namespace

void ServeRequestCalls() {
  Serve(Entry::MPI_Start, Start);
  Serve(Entry::MPI_Startall, Startall);
  Serve(Entry::MPI_Request_free, FreeRequest);
  Serve(Entry::MPI_Cancel, Cancel);
  Serve(Entry::MPI_Request_get_status, GetStatus);
  Serve(Entry::MPI_Request_get_status_any,
        GetStatuses<Entry::MPI_Request_get_status_any, int*, int*, MPI_Status*>);
  Serve(Entry::MPI_Request_get_status_all,
        GetStatuses<Entry::MPI_Request_get_status_all, int*, MPI_Status*>);
  Serve(Entry::MPI_Request_get_status_some,
        GetStatuses<Entry::MPI_Request_get_status_some, int*, int*, MPI_Status*>);
}

}  // namespace tutti::core::mpi
