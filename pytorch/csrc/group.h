// A process group's session, its unfinished works, and the thread that tends them.
//
// A session's end waits for all its ranks, which PyTorch's users do not expect of a group. So that
// thread ends the session, and only the process's exit waits for it.
#pragma once

#include <sys/types.h>
#include <tutti/tutti.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <torch/csrc/distributed/c10d/Types.hpp>
#include <vector>

#include "work.h"

namespace tutti_torch {

// Nothing calls Tutti or drops a work under its mutex: the first may ring, and the second may need
// the interpreter's lock.
class Group {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Stage : uint8_t { kOpen, kDraining, kDrained, kEnded };

  // Collective.
  static std::shared_ptr<Group> Start(const c10d::DistributedBackendOptions& options);
  explicit Group(const c10d::DistributedBackendOptions& options);

  int rank() const { return rank_; }
  std::chrono::milliseconds timeout() const { return timeout_; }
  void set_timeout(std::chrono::milliseconds timeout) { timeout_ = timeout; }

  // A forked child has a copy of the group, but not its threads or its place in the session.
  bool IsOwnProcess() const { return getpid() == process_; }
  void CheckProcess() const;
  bool IsOwnThread() const;

  std::shared_ptr<tutti::Session> session();  // Throws unless the group is open.
  std::exception_ptr Translate(const tutti::Error& error) const;

  // The group keeps a work, and so its tensors, until it has ended.
  void Keep(c10::intrusive_ptr<Work> work);
  void Forget(const Work& work);
  std::vector<c10::intrusive_ptr<Work>> unfinished();

  void Ring();  // Has the thread look at the works that have a future.

  void Abort(std::string_view message);
  // Takes no more calls. The thread ends the works, and then the session.
  void Leave();
  bool Await(Stage stage, Clock::time_point deadline = Clock::time_point::max());

 private:
  void Serve();
  bool TendWorks(bool all);
  void Enter(Stage stage);

  const int rank_;
  const std::vector<int64_t> global_ranks_;  // Empty for the default group.
  const pid_t process_ = getpid();
  std::atomic<std::chrono::milliseconds> timeout_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<tutti::Session> session_;
  std::list<c10::intrusive_ptr<Work>> works_;
  Stage stage_ = Stage::kOpen;
  bool rung_ = false;
  std::optional<tutti::Promise> doorbell_;  // While the thread waits inside Tutti.
};

}  // namespace tutti_torch
