// Progress in both directions: the engine's calls drive the native MPI, and the native MPI's own
// progress loop drives the engine where it offers a hook (Open MPI, MPICH from 4.3 on).
#pragma once

#include <atomic>
#include <utility>

#include "base/clock.h"
#include "base/intrusive_list.h"
#include "coll/sched/scheduler.h"
#include "mpi/native.h"
#include "request/completion.h"

namespace tutti::core::mpi {

// A native request that completes as soon as one of the engine's `requests` does, through Open
// MPI's hook. It lets the native MPI_Waitany wait for both kinds. Made and destroyed under the
// engine lock.
class Wakeup : public ListNode<Wakeup> {
 public:
  explicit Wakeup(Requests requests);
  ~Wakeup();

  MPI_Request handle() const { return handle_; }
  void CompleteIfDue();

 private:
  const Requests requests_;
  MPI_Request handle_ = MPI_REQUEST_NULL;
  bool completed_ = false;
  bool freed_ = false;
};

class Progress {
 public:
  static bool NativeHasHook();

  // Nothing is ever sent on `quiet`.
  Progress(Scheduler& scheduler, MPI_Comm quiet, bool use_hook);
  ~Progress();

  // Lets the native MPI advance its transfers.
  void DriveNative();
  // The same at the end of a call that may not have had to wait, at a small part of the cost. Not
  // for a start call: the native ones make no progress, and Open MPI's MPI_Comm_idup relies on
  // that.
  void DriveNativeNowAndThen() {
    if (std::exchange(seen_to_while_waiting_, false)) return;
    if (++calls_ % kCallsBetweenDrives == 0 || CoarseTick() != last_tick_) DriveNative();
  }

  // Native requests that stay as they are, to stand in for the engine's.
  MPI_Request never_complete() const { return never_matched_; }
  MPI_Request always_complete() const { return sent_to_nobody_; }

 private:
  friend Wakeup;

  static constexpr unsigned kCallsBetweenDrives = 64;

  // These two run without the engine lock.
  void PollNative();
  static int OnNativeProgress();

  Scheduler& scheduler_;
  unsigned calls_ = 0;
  long last_tick_ = 0;
  bool seen_to_while_waiting_ = false;
  MPI_Request never_matched_ = MPI_REQUEST_NULL;
  MPI_Request sent_to_nobody_ = MPI_REQUEST_NULL;
  std::atomic_flag polling_native_;
  IntrusiveList<Wakeup, Wakeup> wakeups_;
};

}  // namespace tutti::core::mpi
