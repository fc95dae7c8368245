// A process group's session, its unfinished works, and the thread that tends them.
//
// A session's end waits for all its ranks, which PyTorch's users do not expect of a group. So that
// thread ends the session, and only the process's exit waits for it.
#pragma once

#include <tutti/tutti.h>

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
#include <vector>

#include "membership.h"
#include "work.h"

namespace tutti_torch {

struct Connection {
  Connection(const tutti::Bootstrap& bootstrap, const std::vector<int>& job_ranks)
      : session(bootstrap, tutti::Threads::kConcurrent, job_ranks) {}

  tutti::Session session;  // Its world is for monitored barriers, whose messages match no others.
  tutti::Communicator calls = session.world().Duplicate();
};

// Nothing calls Tutti or drops a work under its mutex: the first may ring, and the second may need
// the interpreter's lock.
class Group {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Stage : uint8_t { kOpen, kDraining, kDrained, kEnded };

  // Collective. Throws Unserved, on all ranks, if they have met but Tutti cannot connect them.
  static std::shared_ptr<Group> Start(const Membership& membership,
                                      c10::intrusive_ptr<Options> options);
  Group(const Membership& membership, c10::intrusive_ptr<Options> options);

  int rank() const { return rank_; }
  std::chrono::milliseconds timeout() const { return options_->timeout; }

  // A forked child has a copy of the group, but not its threads or its place in the session.
  bool IsOwnProcess() const;
  void CheckProcess() const;
  bool IsOwnThread() const;

  std::shared_ptr<Connection> connection();  // Throws unless the group is open.
  std::exception_ptr Translate(const tutti::Error& error) const;

  // The group keeps a work, and so its tensors, until it has ended.
  void Keep(c10::intrusive_ptr<Work> work);
  void Forget(const Work& work);
  std::vector<c10::intrusive_ptr<Work>> unfinished();

  void Ring();  // Has the thread look at the works that it tends.

  void Abort(std::string_view message);
  // Takes no more calls. The thread ends the works, and then the session.
  void Leave();
  bool Await(Stage stage, Clock::time_point deadline = Clock::time_point::max());

 private:
  void Serve();
  bool TendWorks(bool all);
  void Enter(Stage stage);

  const int rank_;
  const std::vector<int> global_ranks_;  // Empty for the default group.
  const int forks_;
  const c10::intrusive_ptr<Options> options_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Connection> connection_;
  std::list<c10::intrusive_ptr<Work>> works_;
  Stage stage_ = Stage::kOpen;
  bool rung_ = false;
  std::optional<tutti::Promise> doorbell_;  // While the thread waits inside Tutti.
};

}  // namespace tutti_torch
