// Drives the operations that the application has posted and left.
//
// Waking it would cost every start call a system call, so it is not told of each. While the
// application has been posting lately it looks in by a timer, and a peer that is held up rings it
// sooner. After a quiet spell it sleeps deeply, and the next start call does wake it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "absl/status/statusor.h"
#include "coll/sched/scheduler.h"

namespace tutti::core {

class ProgressThread {
 public:
  // Call it without the engine lock. The thread takes no signal.
  static absl::StatusOr<std::unique_ptr<ProgressThread>> Start(Scheduler& scheduler,
                                                               std::optional<int> cpu);

  explicit ProgressThread(Scheduler& scheduler) : scheduler_(scheduler) {}
  ~ProgressThread();

  // Whether the caller runs on a progress thread.
  static bool IsCurrent();

 private:
  void Run();
  bool Drive(bool freshly_posted, Descriptors& descriptors);

  Scheduler& scheduler_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace tutti::core
