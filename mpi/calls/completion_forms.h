// MPI's eight test and wait functions. Each hands its arguments to a handler as one Completing.
#pragma once

#include <algorithm>

#include "mpi/native.h"
#include "request/completion.h"

namespace tutti::core::mpi {

struct Completing {
  using enum CompletionCall::Scope;

  [[gnu::always_inline]] Entry entry() const {
    using enum Entry;
    switch (call.scope) {
      case kOne:
        return call.waits ? MPI_Wait : MPI_Test;
      case kAny:
        return call.waits ? MPI_Waitany : MPI_Testany;
      case kAll:
        return call.waits ? MPI_Waitall : MPI_Testall;
      default:
        return call.waits ? MPI_Waitsome : MPI_Testsome;
    }
  }

  // Makes the call, to the function that `table` has for it.
  [[gnu::always_inline]] int PassTo(const FunctionTable& table) const {
    const auto finish = [&](auto... first) __attribute__((always_inline)) {
      return call.waits ? CallIn(table, entry(), first..., statuses)
                        : CallIn(table, entry(), first..., answer, statuses);
    };
    if (call.scope == kOne) return finish(handles);
    if (call.scope == kAll) return finish(count, handles);
    if (call.scope == kAny) return finish(count, handles, indices);
    return CallIn(table, entry(), count, handles, answer, indices, statuses);
  }

  // The test call that goes with a wait call.
  Completing AsTest(int& flag) const {
    return {
        {call.scope, false}, count, handles, statuses, answer != nullptr ? answer : &flag, indices};
  }

  // Otherwise it is for the native MPI to refuse.
  [[gnu::always_inline]] bool sound() const {
    return count >= 0 && (handles != nullptr || count == 0) &&
           (answer != nullptr || (call.waits && call.scope != kSome)) &&
           (indices != nullptr || !call.picks() || (call.scope == kSome && count == 0));
  }

  // These read and write `answer`, and the index of an any call, in the completion table's terms.
  int found() const {
    if (call.scope == kSome) {
      return *answer == MPI_UNDEFINED ? kNoneStarted : *answer == 0 ? kNoneComplete : *answer;
    }
    if (call.scope == kAny && *indices >= 0 && *indices < count) return 1;
    if (!call.waits && *answer == 0) return kNoneComplete;
    return call.scope == kAny ? kNoneStarted : 0;
  }
  void SetFound(int found) const {
    if (call.scope == kAny && found != 1) *indices = MPI_UNDEFINED;
    if (call.scope == kSome) {
      *answer = found == kNoneStarted ? MPI_UNDEFINED : std::max(found, 0);
    } else if (!call.waits) {
      *answer = found != kNoneComplete ? 1 : 0;
    }
  }

  CompletionCall call;
  int count;
  MPI_Request* handles;
  MPI_Status* statuses;    // One, or an array.
  int* answer = nullptr;   // The flag, or the count of a some call.
  int* indices = nullptr;  // One, or an array.
  const void* site = __builtin_return_address(0);
};

// From now on all eight come to `kHandle`.
template <int (*kHandle)(const Completing&)>
void TakeCompletionCalls() {
  using enum Entry;
  using enum CompletionCall::Scope;
  using Handles = MPI_Request*;
  using Statuses = MPI_Status*;
  // clang-format off
  SetTarget(MPI_Wait, +[](Handles handle, Statuses status) {
    return kHandle({{kOne, true}, 1, handle, status});
  });
  SetTarget(MPI_Test, +[](Handles handle, int* flag, Statuses status) {
    return kHandle({{kOne, false}, 1, handle, status, flag});
  });
  SetTarget(MPI_Waitany, +[](int count, Handles handles, int* index, Statuses status) {
    return kHandle({{kAny, true}, count, handles, status, nullptr, index});
  });
  SetTarget(MPI_Testany, +[](int count, Handles handles, int* index, int* flag, Statuses status) {
    return kHandle({{kAny, false}, count, handles, status, flag, index});
  });
  SetTarget(MPI_Waitall, +[](int count, Handles handles, Statuses statuses) {
    return kHandle({{kAll, true}, count, handles, statuses});
  });
  SetTarget(MPI_Testall, +[](int count, Handles handles, int* flag, Statuses statuses) {
    return kHandle({{kAll, false}, count, handles, statuses, flag});
  });
  SetTarget(MPI_Waitsome, +[](int count, Handles handles, int* found, int* indices, Statuses statuses) {
    return kHandle({{kSome, true}, count, handles, statuses, found, indices});
  });
  SetTarget(MPI_Testsome, +[](int count, Handles handles, int* found, int* indices, Statuses statuses) {
    return kHandle({{kSome, false}, count, handles, statuses, found, indices});
  });
  // clang-format on
}

}  // namespace tutti::core::mpi
