// The test and wait calls, while the run is recorded or replayed. In a replay each becomes a wait
// for the requests that the log names.

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "mpi/calls/completion_forms.h"
#include "mpi/replay/state.h"

namespace tutti::core::mpi {
namespace {

template <class T>
using Array = absl::InlinedVector<T, 8>;

// The program's call, with what is running in the place of each tracked request.
class LoggedBatch {
 public:
  explicit LoggedBatch(const Completing& given)
      : given_(given),
        running_(given),
        handles_(given.handles, given.handles + given.count),
        statuses_(std::max(given.count, 1)) {
    for (MPI_Request& handle : handles_) {
      TrackedRequest* request = replaying->requests.Find(handle);
      tracked_.push_back(request);
      if (request != nullptr) handle = request->running;
    }
    running_.handles = handles_.data();
    if (several() || given.statuses == MPI_STATUS_IGNORE) running_.statuses = statuses_.data();
  }
  LoggedBatch(const LoggedBatch&) = delete;
  LoggedBatch& operator=(const LoggedBatch&) = delete;
  ~LoggedBatch() {
    for (int i = 0; i < given_.count; ++i) {
      if (tracked_[i] == nullptr) given_.handles[i] = handles_[i];
    }
  }

  // Returns the code for the program.
  int Complete() {
    const CompletionCall call = given_.call;
    const std::span indices(given_.indices, !call.picks() ? 0 : several() ? given_.count : 1);
    const int found = TheJournal().Complete(
        call, given_.count, indices, [this] { return Live(); },
        [this](int picks) { Force(picks); });
    given_.SetFound(found);
    if (found < 0) return code_;
    if (!several()) return Conclude(call.picks() ? indices[0] : 0, code_, *running_.statuses);
    return ConcludeSeveral(call.picks() ? found : given_.count);
  }

 private:
  bool several() const { return given_.call.scope >= CompletionCall::kAll; }

  int Live() {
    given_.SetFound(given_.call.picks() ? kNoneStarted : kNoneComplete);  // In case it is refused.
    code_ = running_.PassTo(replaying->below);
    return code_ != MPI_SUCCESS && given_.call.scope == CompletionCall::kAll ? 0 : given_.found();
  }

  void Force(int picks) {
    if (!given_.call.picks()) {
      running_.call.waits = true;
      code_ = running_.PassTo(replaying->below);
    } else if (!several()) {
      MPI_Request none = MPI_REQUEST_NULL;
      code_ = Below(Entry::MPI_Wait, picks == 1 ? &handles_[*given_.indices] : &none,
                    running_.statuses);
    }
    for (int i = 0; several() && i < picks; ++i) {
      statuses_[i].MPI_ERROR = Below(Entry::MPI_Wait, &handles_[given_.indices[i]], &statuses_[i]);
      if (statuses_[i].MPI_ERROR != MPI_SUCCESS) code_ = MPI_ERR_IN_STATUS;
    }
  }

  int Conclude(int index, int code, MPI_Status& status) {
    TrackedRequest* request = tracked_[index];
    if (request == nullptr || request->running == MPI_REQUEST_NULL) return code;
    code = mpi::Conclude(request->activity, code, status);
    replaying->requests.EndRun(*request, given_.handles[index]);
    return code;
  }

  int ConcludeSeveral(int count) {
    int error_class = code_;
    if (code_ != MPI_SUCCESS) PMPI_Error_class(code_, &error_class);
    if (error_class != MPI_SUCCESS && error_class != MPI_ERR_IN_STATUS) return code_;
    bool failed = false;
    for (int i = 0; i < count; ++i) {
      MPI_Status& status = statuses_[i];
      int own = code_ == MPI_SUCCESS ? code_ : status.MPI_ERROR;
      const int index = given_.call.picks() ? given_.indices[i] : i;
      if (own != MPI_ERR_PENDING) own = Conclude(index, own, status);
      status.MPI_ERROR = own;
      failed |= own != MPI_SUCCESS;
      if (given_.statuses != MPI_STATUSES_IGNORE) given_.statuses[i] = status;
    }
    return failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
  }

  const Completing& given_;
  Completing running_;
  Array<MPI_Request> handles_;
  Array<MPI_Status> statuses_;
  Array<TrackedRequest*> tracked_;
  int code_ = MPI_SUCCESS;
};

[[gnu::noinline]] int LogCompletion(const Completing& given) {
  const ExclusiveCall turn(given.entry());
  return given.sound() ? LoggedBatch(given).Complete() : given.PassTo(replaying->below);
}

// For polls that have no blocking twin. `poll` takes a flag, and returns a code.
template <class Poll>
int Look(int* done, const Poll& poll) {
  if (done == nullptr) return poll(done);
  int code = MPI_SUCCESS;
  const auto live = [&] {
    int flag = 0;
    code = poll(&flag);
    return flag != 0 ? 0 : kNoneComplete;
  };
  const auto spin = [&](int) {
    while (live() == kNoneComplete && code == MPI_SUCCESS) continue;
  };
  *done = TheJournal().Decide({.action = Action::kLook}, {}, live, spin) != kNoneComplete;
  return code;
}

int GetStatus(Entry entry, MPI_Request handle, int* done, MPI_Status* wanted) {
  const TrackedRequest* request = replaying->requests.Find(handle);
  if (request != nullptr) handle = request->running;
  const StatusSlot status(wanted);
  const int code = Look(done, [&](int* flag) { return Below(entry, handle, flag, status.get()); });
  if (request == nullptr || handle == MPI_REQUEST_NULL || done == nullptr || *done == 0)
    return code;
  return Conclude(request->activity, code, *status.get());
}

// Its answer is its return value.
int IsComplete(Entry /*entry*/, MPI_Request handle) {
  if (const TrackedRequest* request = replaying->requests.Find(handle)) handle = request->running;
  int done = 0;
  Look(&done, [&](int* flag) {
    // The call makes no progress, so a replay that waits for it to say yes would wait for ever.
    return Below(Entry::MPI_Request_get_status, handle, flag, MPI_STATUS_IGNORE);
  });
  return done;
}

int Parrived(Entry entry, MPI_Request handle, int partition, int* done) {
  return Look(done, [&](int* flag) { return Below(entry, handle, partition, flag); });
}

int WinTest(Entry entry, MPI_Win window, int* done) {
  return Look(done, [&](int* flag) { return Below(entry, window, flag); });
}

}  // namespace

void InterposeCompletionCalls() {
  using enum Entry;
  TakeCompletionCalls<LogCompletion>();
  Interpose<GetStatus, MPI_Request_get_status>();
  Interpose<IsComplete, MPIX_Request_is_complete>();
  Interpose<Parrived, MPI_Parrived>();
  Interpose<WinTest, MPI_Win_test>();
}

}  // namespace tutti::core::mpi
