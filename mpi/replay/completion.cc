// The test and wait calls, while the run is recorded or replayed. In a replay each becomes a wait
// for the requests that the log names.

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "mpi/replay/state.h"

namespace tutti::core::mpi {
namespace {

template <class T>
using Array = absl::InlinedVector<T, 8>;

// The program's array, with what is running in the place of each tracked request.
class Batch {
 public:
  Batch(int count, MPI_Request* handles)
      : handles_(handles, count), running_(handles, handles + count), statuses_(count) {
    for (MPI_Request& handle : running_) {
      TrackedRequest* request = replaying->requests.Find(handle);
      tracked_.push_back(request);
      if (request != nullptr) handle = request->running;
    }
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    for (size_t i = 0; i < handles_.size(); ++i) {
      if (tracked_[i] == nullptr) handles_[i] = running_[i];
    }
  }

  MPI_Request* running() { return running_.data(); }
  MPI_Status* statuses() { return statuses_.data(); }

  // Returns the code for the program.
  int Conclude(int index, int code, MPI_Status& status) {
    TrackedRequest* request = tracked_[index];
    if (request == nullptr || request->running == MPI_REQUEST_NULL) return code;
    code = mpi::Conclude(request->activity, code, status);
    replaying->requests.EndRun(*request, handles_[index]);
    return code;
  }

  // For the calls that fill statuses(). Without `indices`, those are in the order of the requests.
  int ConcludeSeveral(int count, const int* indices, int code, MPI_Status* wanted) {
    int error_class = code;
    if (code != MPI_SUCCESS) PMPI_Error_class(code, &error_class);
    if (error_class != MPI_SUCCESS && error_class != MPI_ERR_IN_STATUS) return code;
    bool failed = false;
    for (int i = 0; i < count; ++i) {
      MPI_Status& status = statuses_[i];
      int own = code == MPI_SUCCESS ? code : status.MPI_ERROR;
      if (own != MPI_ERR_PENDING) own = Conclude(indices == nullptr ? i : indices[i], own, status);
      status.MPI_ERROR = own;
      failed |= own != MPI_SUCCESS;
      if (wanted != MPI_STATUSES_IGNORE) wanted[i] = status;
    }
    return failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
  }

  // As a some call that returns these indices.
  int WaitFor(std::span<const int> indices) {
    int code = MPI_SUCCESS;
    for (size_t i = 0; i < indices.size(); ++i) {
      const int own = Below(Entry::MPI_Wait, &running_[indices[i]], &statuses_[i]);
      statuses_[i].MPI_ERROR = own;
      if (own != MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
    }
    return code;
  }

 private:
  std::span<MPI_Request> handles_;
  Array<MPI_Request> running_;
  Array<MPI_Status> statuses_;
  Array<TrackedRequest*> tracked_;
};

// Such a call is left for the native MPI to refuse.
template <class... Results>
bool IsBad(int count, const MPI_Request* handles, Results*... results) {
  return count < 0 || (count > 0 && handles == nullptr) || ((results == nullptr) || ...);
}

// `poll` takes a flag.
template <class Poll, class Wait>
bool DecideFlag(const replay::CallEvent& call, const Poll& poll, const Wait& wait) {
  const auto live = [&] {
    int done = 0;
    poll(&done);
    return done != 0 ? 0 : kNoneComplete;
  };
  return TheJournal().Decide(call, {}, live, [&](int) { wait(); }) != kNoneComplete;
}

int Wait(Entry entry, MPI_Request* handle, MPI_Status* wanted) {
  if (IsBad(1, handle)) return Below(entry, handle, wanted);
  TheJournal().Stamp({.action = Action::kWait});
  Batch batch(1, handle);
  const StatusSlot status(wanted);
  return batch.Conclude(0, Below(entry, batch.running(), status.get()), *status.get());
}

int Test(Entry entry, MPI_Request* handle, int* done, MPI_Status* wanted) {
  if (IsBad(1, handle, done)) return Below(entry, handle, done, wanted);
  Batch batch(1, handle);
  const StatusSlot status(wanted);
  int code = MPI_SUCCESS;
  *done = DecideFlag(
      {.action = Action::kTest},
      [&](int* flag) { code = Below(entry, batch.running(), flag, status.get()); },
      [&] { code = Below(Entry::MPI_Wait, batch.running(), status.get()); });
  return *done != 0 ? batch.Conclude(0, code, *status.get()) : code;
}

int Waitall(Entry entry, int count, MPI_Request* handles, MPI_Status* wanted) {
  if (IsBad(count, handles)) return Below(entry, count, handles, wanted);
  TheJournal().Stamp({Action::kWaitAll, count});
  Batch batch(count, handles);
  const int code = Below(entry, count, batch.running(), batch.statuses());
  return batch.ConcludeSeveral(count, nullptr, code, wanted);
}

int Testall(Entry entry, int count, MPI_Request* handles, int* done, MPI_Status* wanted) {
  if (IsBad(count, handles, done)) return Below(entry, count, handles, done, wanted);
  Batch batch(count, handles);
  int code = MPI_SUCCESS;
  const auto wait = [&] {
    code = Below(Entry::MPI_Waitall, count, batch.running(), batch.statuses());
  };
  const auto poll = [&](int* flag) {
    code = Below(entry, count, batch.running(), flag, batch.statuses());
    if (code != MPI_SUCCESS) *flag = 1;
  };
  *done = DecideFlag({Action::kTestAll, count}, poll, wait);
  return *done != 0 ? batch.ConcludeSeveral(count, nullptr, code, wanted) : code;
}

// MPI_Testany has a flag, and MPI_Waitany has none.
template <Action kAction, class... Flag>
struct Any {
  static int Call(Entry entry, int count, MPI_Request* handles, int* index, Flag... done,
                  MPI_Status* wanted) {
    if (IsBad(count, handles, index, done...)) {
      return Below(entry, count, handles, index, done..., wanted);
    }
    Batch batch(count, handles);
    const StatusSlot status(wanted);
    int code = MPI_SUCCESS;
    const auto live = [&] {
      *index = MPI_UNDEFINED;
      code = Below(entry, count, batch.running(), index, done..., status.get());
      if (*index >= 0 && *index < count) return 1;
      return ((*done == 0) || ...) ? kNoneComplete : kNoneStarted;
    };
    const auto force = [&](int picks) {
      MPI_Request none = MPI_REQUEST_NULL;
      code = Below(Entry::MPI_Wait, picks == 1 ? &batch.running()[*index] : &none, status.get());
    };
    const int picks = TheJournal().Decide({kAction, count}, {index, 1}, live, force);
    ((*done = picks != kNoneComplete), ...);
    if (picks == 1) return batch.Conclude(*index, code, *status.get());
    *index = MPI_UNDEFINED;
    return code;
  }
};

template <Action kAction>
int Some(Entry entry, int count, MPI_Request* handles, int* completed, int* indices,
         MPI_Status* wanted) {
  if (IsBad(count, handles, completed) || (count > 0 && indices == nullptr)) {
    return Below(entry, count, handles, completed, indices, wanted);
  }
  Batch batch(count, handles);
  int code = MPI_SUCCESS;
  const auto live = [&] {
    int found = MPI_UNDEFINED;
    code = Below(entry, count, batch.running(), &found, indices, batch.statuses());
    if (found == MPI_UNDEFINED) return kNoneStarted;
    return found == 0 ? kNoneComplete : found;
  };
  const auto force = [&](int picks) {
    code = batch.WaitFor({indices, indices + std::max(picks, 0)});
  };
  const int picks = TheJournal().Decide({kAction, count}, {indices, indices + count}, live, force);
  *completed = picks == kNoneStarted ? MPI_UNDEFINED : std::max(picks, 0);
  return batch.ConcludeSeveral(picks, indices, code, wanted);
}

// For polls that have no blocking twin. `poll` takes a flag, and returns a code.
template <class Poll>
int Look(int* done, const Poll& poll) {
  if (done == nullptr) return poll(done);
  int code = MPI_SUCCESS;
  const auto spin = [&] {
    for (int flag = 0; flag == 0 && code == MPI_SUCCESS;) code = poll(&flag);
  };
  *done = DecideFlag({.action = Action::kLook}, [&](int* flag) { code = poll(flag); }, spin);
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
  Interpose<Wait, MPI_Wait>();
  Interpose<Test, MPI_Test>();
  Interpose<Waitall, MPI_Waitall>();
  Interpose<Testall, MPI_Testall>();
  Interpose<Any<Action::kWaitAny>::Call, MPI_Waitany>();
  Interpose<Any<Action::kTestAny, int*>::Call, MPI_Testany>();
  Interpose<Some<Action::kWaitSome>, MPI_Waitsome>();
  Interpose<Some<Action::kTestSome>, MPI_Testsome>();
  Interpose<GetStatus, MPI_Request_get_status>();
  Interpose<IsComplete, MPIX_Request_is_complete>();
  Interpose<Parrived, MPI_Parrived>();
  Interpose<WinTest, MPI_Win_test>();
}

}  // namespace tutti::core::mpi
