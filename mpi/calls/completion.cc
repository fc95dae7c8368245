// The eight test and wait calls. Whatever concerns the native MPI, bad arguments included, reaches
// it as the call that the program made.

#include <algorithm>

#include "mpi/calls/batch.h"

namespace tutti::core::mpi {
namespace {

MPI_Request Null(const Request& /*request*/) { return MPI_REQUEST_NULL; }
MPI_Request BlockingIfPending(const Request& request) {
  return request.pending() ? session->progress.never_complete() : MPI_REQUEST_NULL;
}
MPI_Request BlockingIfStarted(const Request& request) {
  return request.started() ? session->progress.never_complete() : MPI_REQUEST_NULL;
}

// Calls `complete(batch)` if the array holds a token, and otherwise passes the call on.
template <class Function, class... Results>
int OnBatch(const Function& complete, bool has_results, Entry entry, int count, MPI_Request* array,
            Results... results) {
  if (any_token_out.load(std::memory_order_relaxed) && count > 0 && array != nullptr) {
    const EngineGuard guard(session->scheduler);
    const std::span handles(array, count);
    if (session->tokens.AnyIssued(handles)) {
      Batch batch(handles);
      if (!batch.has_native()) session->progress.DriveNativeNowAndThen();
      return has_results ? complete(batch) : batch.CallNativeWith(Null, entry, results...);
    }
  }
  return CallNative(entry, count, array, results...);
}

int Wait(MPI_Request* handle, MPI_Status* status) {
  if (any_token_out.load(std::memory_order_relaxed) && handle != nullptr) {
    Session& state = *session;
    const EngineGuard guard(state.scheduler);
    if (Token* token = state.tokens.FindIssued(*handle)) {
      state.completion->Wait(*token->request);
      state.progress.DriveNativeNowAndThen();
      return Conclude(*token, *handle, status);
    }
  }
  return CallNative(Entry::MPI_Wait, handle, status);
}

int Test(MPI_Request* handle, int* done, MPI_Status* status) {
  MPI_Request none = MPI_REQUEST_NULL;
  if (any_token_out.load(std::memory_order_relaxed) && handle != nullptr) {
    const EngineGuard guard(session->scheduler);
    Token* token = session->tokens.FindIssued(*handle);
    if (token != nullptr && done != nullptr) {
      *done = session->completion->Test(*token->request);
      *done != 0 ? session->progress.DriveNativeNowAndThen() : session->progress.DriveNative();
      return *done != 0 ? Conclude(*token, *handle, status) : MPI_SUCCESS;
    }
    if (token != nullptr) handle = &none;
  }
  return CallNative(Entry::MPI_Test, handle, done, status);
}

// The engine goes on by itself while the native MPI waits: see Session::Serves.
int Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  constexpr Entry kEntry = Entry::MPI_Waitall;
  const auto complete = [&](Batch& batch) {
    const int code =
        batch.has_native() ? batch.CallNativeWith(Null, kEntry, statuses) : MPI_SUCCESS;
    if (!FilledStatuses(code)) return code;
    // Open MPI returns at the first error, and MPICH waits for the rest.
    if (code == MPI_SUCCESS || !native_is_open_mpi) session->completion->WaitAll(batch.requests());
    return batch.ConcludeAll(code, statuses);
  };
  return OnBatch(complete, true, kEntry, count, handles, statuses);
}

int Testall(int count, MPI_Request* handles, int* done, MPI_Status* statuses) {
  constexpr Entry kEntry = Entry::MPI_Testall;
  const auto complete = [&](Batch& batch) {
    *done = session->completion->TestAll(batch.requests());
    int code = MPI_SUCCESS;
    if (batch.has_native()) {
      code = batch.CallNativeWith(BlockingIfPending, kEntry, done, statuses);
    } else if (*done == 0) {
      session->progress.DriveNative();
    }
    const bool reports = code == MPI_SUCCESS ? *done != 0 : FilledStatuses(code);
    return reports ? batch.ConcludeAll(code, statuses) : code;
  };
  return OnBatch(complete, done != nullptr, kEntry, count, handles, done, statuses);
}

int Testany(int count, MPI_Request* handles, int* index, int* done, MPI_Status* status);
int Testsome(int count, MPI_Request* handles, int* completed, int* indices, MPI_Status* statuses);

// Without a Wakeup, a wait for either library's requests is a series of tests.
template <class Function>
int TestUntil(const int& found, const Function& test) {
  const ScopedUnlock unlocked(session->scheduler);
  int code = test();
  while (code == MPI_SUCCESS && found == 0) code = test();
  return code;
}

// Makes a native call that waits for one request or more, until a token completes at the latest.
// Sets `position` to where the native MPI would report that.
template <class... Results>
int WaitForEither(Batch& batch, int& position, Entry entry, Results... results) {
  const Requests requests = batch.requests();
  const auto first = std::ranges::find_if(requests, &Request::started);
  position = -1;
  if (first == requests.end()) return batch.CallNativeWith(Null, entry, results...);
  position = batch.PositionOf(static_cast<int>(first - requests.begin()));
  const Wakeup wakeup(requests);
  const auto stand_in = [&](const Request& request) {
    return &request == *first ? wakeup.handle() : MPI_REQUEST_NULL;
  };
  return batch.CallNativeWith(stand_in, entry, results...);
}

// A program that takes its requests one by one should not pay for the whole array each time. So if
// the first handle is a complete token, this returns its position; else -1.
int FindLeadingComplete(int count, MPI_Request* array) {
  if (!any_token_out.load(std::memory_order_relaxed) || count <= 0 || array == nullptr) return -1;
  const MPI_Request* first = std::find_if(
      array, array + count, [](MPI_Request handle) { return handle != MPI_REQUEST_NULL; });
  if (first == array + count) return -1;
  const EngineGuard guard(session->scheduler);
  const Token* token = session->tokens.FindIssued(*first);
  const bool complete = token != nullptr && token->request->started() && !token->request->pending();
  return complete ? static_cast<int>(first - array) : -1;
}

int Waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  if (const int first = index != nullptr ? FindLeadingComplete(count, handles) : -1; first >= 0) {
    *index = first;
    return Wait(&handles[first], status);
  }
  constexpr Entry kEntry = Entry::MPI_Waitany;
  const auto complete = [&](Batch& batch) {
    if (int done = 0; batch.has_native() && !Wakeup::Works())
      return TestUntil(done, [&] { return Testany(count, handles, index, &done, status); });
    if (batch.has_native()) {
      int wakeup = 0;
      const int code = WaitForEither(batch, wakeup, kEntry, index, status);
      if (code != MPI_SUCCESS || *index != wakeup) return code;
    }
    return batch.ConcludeAny(session->completion->WaitAny(batch.requests()), index, status);
  };
  return OnBatch(complete, index != nullptr, kEntry, count, handles, index, status);
}

int Testany(int count, MPI_Request* handles, int* index, int* done, MPI_Status* status) {
  if (const int first = index != nullptr ? FindLeadingComplete(count, handles) : -1; first >= 0) {
    *index = first;
    return Test(&handles[first], done, status);
  }
  constexpr Entry kEntry = Entry::MPI_Testany;
  const auto complete = [&](Batch& batch) {
    const int token = session->completion->TestAny(batch.requests());
    if (batch.has_native()) {
      const int code = batch.CallNativeWith(BlockingIfStarted, kEntry, index, done, status);
      if (code != MPI_SUCCESS || *done != 0 || token < 0) return code;
    } else if (token == kNoneComplete) {
      session->progress.DriveNative();
    }
    *done = token != kNoneComplete;
    return batch.ConcludeAny(token, index, status);
  };
  return OnBatch(complete, index != nullptr && done != nullptr, kEntry, count, handles, index, done,
                 status);
}

int Waitsome(int count, MPI_Request* handles, int* completed, int* indices, MPI_Status* statuses) {
  constexpr Entry kEntry = Entry::MPI_Waitsome;
  const auto complete = [&](Batch& batch) {
    *completed = MPI_UNDEFINED;
    if (!batch.has_native()) {
      session->completion->WaitSome(batch.requests(), std::span(indices, count));
      return batch.ConcludeSome(MPI_SUCCESS, completed, indices, statuses);
    }
    if (!Wakeup::Works())
      return TestUntil(*completed,
                       [&] { return Testsome(count, handles, completed, indices, statuses); });
    int wakeup = 0;
    const int code = WaitForEither(batch, wakeup, kEntry, completed, indices, statuses);
    if (!FilledStatuses(code)) return code;
    for (int i = 0; i < *completed; ++i) {
      if (indices[i] != wakeup) continue;
      indices[i] = indices[--*completed];
      if (statuses != MPI_STATUSES_IGNORE) statuses[i] = statuses[*completed];
    }
    return batch.ConcludeSome(code, completed, indices, statuses);
  };
  return OnBatch(complete, completed != nullptr && indices != nullptr, kEntry, count, handles,
                 completed, indices, statuses);
}

int Testsome(int count, MPI_Request* handles, int* completed, int* indices, MPI_Status* statuses) {
  constexpr Entry kEntry = Entry::MPI_Testsome;
  const auto complete = [&](Batch& batch) {
    const int found = session->completion->TestSome(batch.requests(), std::span(indices, count));
    *completed = MPI_UNDEFINED;
    int code = MPI_SUCCESS;
    if (batch.has_native()) {
      code = batch.CallNativeWith(Null, kEntry, completed, indices, statuses);
    } else if (found == 0) {
      session->progress.DriveNative();
    }
    return FilledStatuses(code) ? batch.ConcludeSome(code, completed, indices, statuses) : code;
  };
  return OnBatch(complete, completed != nullptr && indices != nullptr, kEntry, count, handles,
                 completed, indices, statuses);
}

template <Entry kEntry, auto kFunction, class... Arguments>
[[gnu::always_inline]] inline int Watched(Arguments... arguments) {
  const BlockingCall call(kEntry, __builtin_return_address(0), MPI_COMM_NULL);
  return kFunction(arguments...);
}

template <Entry kEntry, auto kFunction>
void ServeWait() {
  []<class... Arguments>(int (*)(Arguments...)) {
    Serve<Watched<kEntry, kFunction, Arguments...>>(kEntry);
  }(kFunction);
}

}  // namespace

void ServeCompletionCalls() {
  ServeWait<Entry::MPI_Wait, Wait>();
  Serve<Test>(Entry::MPI_Test);
  ServeWait<Entry::MPI_Waitany, Waitany>();
  Serve<Testany>(Entry::MPI_Testany);
  ServeWait<Entry::MPI_Waitall, Waitall>();
  Serve<Testall>(Entry::MPI_Testall);
  ServeWait<Entry::MPI_Waitsome, Waitsome>();
  Serve<Testsome>(Entry::MPI_Testsome);
}

}  // namespace tutti::core::mpi
