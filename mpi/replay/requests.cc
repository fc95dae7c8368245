#include "mpi/replay/requests.h"

#include <utility>

#include "mpi/replay/state.h"

namespace tutti::core::mpi {
namespace {

bool Receives(const TrackedRequest& request) {
  return request.activity.call.action == Action::kReceive;
}

auto PeekAt(const TrackedRequest& request) {
  return [&request]() -> std::optional<replay::Outcome> {
    int done = 0;
    MPI_Status status{};
    const int code = Below(Entry::MPI_Request_get_status, request.running, &done, &status);
    if (done == 0 && code == MPI_SUCCESS) return std::nullopt;
    return OutcomeOf(request.activity, code, status);
  };
}

void Watch(const TrackedRequest& request) {
  if (Receives(request)) TheJournal().Watch(request.activity, PeekAt(request));
}

TrackedRequest* FindTracked(const MPI_Request* handle) {
  return handle == nullptr ? nullptr : replaying->requests.Find(*handle);
}

int StartRequest(Entry entry, MPI_Request* handle) {
  TrackedRequest* request = FindTracked(handle);
  if (request == nullptr) {
    TheJournal().Stamp({.action = Action::kStart});
    return Below(entry, handle);
  }
  if (request->running != MPI_REQUEST_NULL) {
    return Raise(MPI_COMM_WORLD, Error(Fault::kRequest, "MPI_Start: the request is active"));
  }
  const int source = TheJournal().Begin(request->activity);
  const bool as_planned = source == request->activity.call.peer && !TheJournal().alone();
  const int code = as_planned ? Below(entry, &request->plan)
                              : request->improvise(NativePeer(source), &request->running);
  if (code != MPI_SUCCESS) return code;
  if (as_planned) request->running = request->plan;
  Watch(*request);
  return code;
}

int Startall(Entry entry, int count, MPI_Request* handles) {
  if (count < 0 || handles == nullptr) return Below(entry, count, handles);
  int code = MPI_SUCCESS;
  for (int i = 0; i < count && code == MPI_SUCCESS; ++i) {
    code = StartRequest(Entry::MPI_Start, &handles[i]);
  }
  return code;
}

int Cancel(Entry entry, MPI_Request* handle) {
  TrackedRequest* request = FindTracked(handle);
  if (request == nullptr) return Below(entry, handle);
  if (request->running == MPI_REQUEST_NULL) return Below(entry, &request->plan);
  if (!Receives(*request)) return Below(entry, &request->running);
  int code = MPI_SUCCESS;
  TheJournal().Cancel(
      request->activity, [&] { code = Below(entry, &request->running); }, PeekAt(*request));
  return code;
}

int FreeRequest(Entry entry, MPI_Request* handle) {
  TrackedRequest* request = FindTracked(handle);
  return request == nullptr ? Below(entry, handle) : replaying->requests.Free(*request, *handle);
}

}  // namespace

TrackedRequest::TrackedRequest() {
  PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &handle);
}

TrackedRequest::~TrackedRequest() { PMPI_Request_free(&handle); }

MPI_Request TrackedRequests::Issue(Activity activity, MPI_Request running) {
  TrackedRequest& request = Take(std::move(activity));
  request.running = running;
  Watch(request);
  return request.handle;
}

MPI_Request TrackedRequests::IssuePersistent(Activity activity, MPI_Request plan,
                                             std::function<int(int, MPI_Request*)> improvise) {
  TrackedRequest& request = Take(std::move(activity));
  request.plan = plan;
  request.improvise = std::move(improvise);
  return request.handle;
}

void TrackedRequests::EndRun(TrackedRequest& request, MPI_Request& handle) {
  request.running = MPI_REQUEST_NULL;
  if (!request.improvise) Return(request, handle);
}

int TrackedRequests::Free(TrackedRequest& request, MPI_Request& handle) {
  const bool active = request.running != MPI_REQUEST_NULL;
  if (active && Receives(request) && request.activity.call.peer == replay::kAny) {
    handle = MPI_REQUEST_NULL;  // The rest stays, since the journal may yet ask whom it matched.
    return MPI_SUCCESS;
  }
  int code = MPI_SUCCESS;
  if (active && request.running != request.plan) {
    code = Below(Entry::MPI_Request_free, &request.running);
  }
  if (request.plan != MPI_REQUEST_NULL) code = Below(Entry::MPI_Request_free, &request.plan);
  if (code == MPI_SUCCESS) Return(request, handle);
  return code;
}

TrackedRequest& TrackedRequests::Take(Activity activity) {
  TrackedRequest& request = pool_.Take();
  request.activity = std::move(activity);
  by_handle_.Insert(request.handle, request);
  return request;
}

void TrackedRequests::Return(TrackedRequest& request, MPI_Request& handle) {
  handle = MPI_REQUEST_NULL;
  request.running = MPI_REQUEST_NULL;
  request.activity = {};
  request.improvise = nullptr;
  by_handle_.Erase(request.handle);
  pool_.Return(request);
}

int PostNothing(MPI_Request* request) {
  return PMPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, request);
}

void InterposeRequestCalls() {
  Interpose<StartRequest, Entry::MPI_Start>();
  Interpose<Startall, Entry::MPI_Startall>();
  Interpose<Cancel, Entry::MPI_Cancel>();
  Interpose<FreeRequest, Entry::MPI_Request_free>();
}

}  // namespace tutti::core::mpi
