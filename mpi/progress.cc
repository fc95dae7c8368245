#include "mpi/progress.h"

#include <dlfcn.h>

#include "mpi/native_wire.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// Open MPI's hook is the same under either ABI.
void CallOpal(const char* name, int (*callback)()) {
  reinterpret_cast<int (*)(int (*)())>(dlsym(RTLD_DEFAULT, name))(callback);
}

// MPICH's extensions take handles of its own ABI.
#ifdef MPICH_VERSION
constexpr bool kMpichAbi = true;
#else
constexpr bool kMpichAbi = false;
#endif

// Newer than the headers may be. The callback is polled until it returns 1.
using AsyncStart = int(int (*poll)(void* thing), void* state, int stream);
constexpr int kNullStream = 0x3c000000;

AsyncStart* FindAsyncStart() {
  return kMpichAbi ? reinterpret_cast<AsyncStart*>(dlsym(RTLD_DEFAULT, "PMPIX_Async_start"))
                   : nullptr;
}

// MPI_Finalize begins by waiting for the callback to end.
std::atomic<bool> finalizing = false;

int Finalize() {
  finalizing = true;
  return CallNative(Entry::MPI_Finalize);
}

}  // namespace

bool Progress::NativeHasHook() { return native_is_open_mpi || FindAsyncStart() != nullptr; }

Progress::Progress(Scheduler& scheduler, MPI_Comm quiet, bool use_hook) : scheduler_(scheduler) {
  PMPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, quiet, &never_matched_);
  PMPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, quiet, &sent_to_nobody_);
  if (native_is_open_mpi) CallOpal("opal_progress_register", OnNativeProgress);
  const auto poll = [](void* /*thing*/) {
    OnNativeProgress();
    return static_cast<int>(finalizing.load());
  };
  if (AsyncStart* start = use_hook ? FindAsyncStart() : nullptr) {
    start(poll, nullptr, kNullStream);
    SetTarget(Entry::MPI_Finalize, Finalize);
  }
  const EngineGuard guard(scheduler_);
  scheduler_.SetIdleHook([this] { PollNative(); });
  scheduler_.SetChore([this] {
    DriveNativeNowAndThen();
    seen_to_while_waiting_ = true;
  });
}

Progress::~Progress() {
  if (native_is_open_mpi) CallOpal("opal_progress_unregister", OnNativeProgress);
  PMPI_Wait(&sent_to_nobody_, MPI_STATUS_IGNORE);
  PMPI_Cancel(&never_matched_);
  PMPI_Wait(&never_matched_, MPI_STATUS_IGNORE);
  const EngineGuard guard(scheduler_);
  scheduler_.SetIdleHook(nullptr);
  scheduler_.SetChore(nullptr);
}

[[gnu::noinline]] void Progress::DriveNative() {
  last_tick_ = CoarseTick();
  const ScopedUnlock unlocked(scheduler_);
  PollNative();
}

// The cheapest call that makes every MPI advance all its transfers.
void Progress::PollNative() {
  if (polling_native_.test_and_set(std::memory_order_acquire)) return;
  int done = 0;
  PMPI_Test(&never_matched_, &done, MPI_STATUS_IGNORE);
  polling_native_.clear(std::memory_order_release);
}

// Returns 1 if anything moved.
int Progress::OnNativeProgress() {
  if (!any_token_out.load(std::memory_order_acquire) || NativeWire::IsCalling()) return 0;
  Progress& self = session->progress;
  if (self.polling_native_.test(std::memory_order_relaxed)) return 0;
  const EngineGuard guard(self.scheduler_);
  const bool moved = !self.scheduler_.idle() && self.scheduler_.Advance();
  for (Wakeup& wakeup : self.wakeups_) wakeup.CompleteIfDue();
  return moved ? 1 : 0;
}

Wakeup::Wakeup(Requests requests) : requests_(requests) {
  const auto query = [](void*, MPI_Status*) -> int { return MPI_SUCCESS; };
  const auto cancel = [](void*, int) -> int { return MPI_SUCCESS; };
  const auto free = [](void* state) -> int {
    static_cast<Wakeup*>(state)->freed_ = true;
    return MPI_SUCCESS;
  };
  {
    const ScopedUnlock unlocked(session->scheduler);
    PMPI_Grequest_start(query, free, cancel, this, &handle_);
  }
  session->progress.wakeups_.PushBack(*this);
}

Wakeup::~Wakeup() {
  Unlink();
  if (freed_) return;
  const ScopedUnlock unlocked(session->scheduler);
  if (!completed_) PMPI_Grequest_complete(handle_);
  PMPI_Request_free(&handle_);
}

void Wakeup::CompleteIfDue() {
  int index = 0;
  if (completed_ || FindComplete({CompletionCall::kAny, false}, requests_, {&index, 1}) != 1)
    return;
  completed_ = true;
  PMPI_Grequest_complete(handle_);
}

}  // namespace tutti::core::mpi
