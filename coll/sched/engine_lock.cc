#include "coll/sched/engine_lock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tutti::core {
namespace {

bool Membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

void EngineLock::AdmitBackground() {
  if (!threaded_) threaded_ = !Membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool EngineLock::TryEnterFromBackground() {
  if (claimed_by_application()) return false;
  background_inside_.store(true);
  const bool ordered = threaded_ || Membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  if (ordered && !application_inside_.load()) return true;
  LeaveFromBackground();
  return false;
}

void EngineLock::EnterThreaded() {
  if (!mutex_.try_lock()) {
    contenders_.fetch_add(1, std::memory_order_relaxed);
    mutex_.lock();
    contenders_.fetch_sub(1, std::memory_order_relaxed);
  }
  application_inside_.store(true);
  AwaitBackground();
}

// The progress thread often shares this core, so spinning would only keep it from leaving.
void EngineLock::AwaitBackground() const {
  while (background_inside_.load()) sched_yield();
}

}  // namespace tutti::core
