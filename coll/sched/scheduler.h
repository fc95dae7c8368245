// The general request scheduler. It resumes the steps whose dependencies have ended and polls the
// sources that end them. It knows no collective.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <coroutine>
#include <functional>
#include <memory>
#include <new>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "base/block_pool.h"
#include "base/clock.h"
#include "base/intrusive_list.h"
#include "base/processor.h"
#include "coll/sched/engine_lock.h"
#include "coll/sched/presence.h"
#include "coll/sched/progress_source.h"

namespace tutti::core {

class ScheduledRequest;

// What a sleeper watches: one for each source, and its doorbell. Going to sleep allocates nothing.
inline constexpr size_t kUsualDescriptors = 4;
using Descriptors = absl::InlinedVector<int, kUsualDescriptors>;

inline bool MustPoll(const Descriptors& descriptors) {
  return std::ranges::count(descriptors, kMustBePolled) != 0;
}

// A suspended coroutine, ready to go on once it is on the scheduler's list.
struct Resumable : ListNode<Resumable> {
  std::coroutine_handle<> coroutine;
};

// The user's code. It may need Python's lock or call MPI, so it runs on an application thread, in
// a test or wait call, without the engine lock.
class ApplicationJob : public ListNode<ApplicationJob> {
 public:
  virtual void Run() = 0;
  virtual void AfterRun() = 0;  // Back under the engine lock.

 protected:
  ~ApplicationJob() = default;
};

class Scheduler {
 public:
  // `crowded`: ranks outnumber cores, so a waiter must give up its own.
  Scheduler(Threading threading, bool crowded);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Set-up, before the progress thread starts.
  void AddSource(ProgressSource& source) { sources_.push_back(&source); }
  void OpenDoorbells();
  void PublishPresenceAt(Presence& shared);

  void AdmitThreads() { lock_.AdmitThreads(); }

  void AddPeriodicTask(PeriodicTask& periodic_task) { periodic_tasks_.push_back(&periodic_task); }
  void RemovePeriodicTask(PeriodicTask& periodic_task) {
    std::erase(periodic_tasks_, &periodic_task);
  }

  // Called up to once a microsecond while a caller waits or tests in vain, without the engine lock.
  void SetIdleHook(std::function<void()> hook) { idle_hook_ = std::move(hook); }
  // Called once in a wait that has time to spare, for work that would otherwise delay its return.
  void SetChore(std::function<void()> chore) { chore_ = std::move(chore); }

  void MakeReady(Resumable& step) { ready_.PushBack(step); }
  void Enqueue(ApplicationJob& job) { application_jobs_.PushBack(job); }

  // One pass that leaves the user's code alone. Says whether anything moved.
  bool Poll() {
    assert(locked());
    bool moved = false;
    Attempt([&] {
      for (ProgressSource* source : sources_) moved |= source->Poll();
      while (!ready_.empty() && !out_of_memory_) {
        ready_.PopFront().coroutine.resume();
        moved = true;
      }
    });
    return moved;
  }

  // One pass on an application thread.
  bool Advance();
  // The same for the application's test calls, which give up a crowded core if nothing did.
  void Test();
  // For a caller that looks through so many requests each time: polls for about as long as that
  // takes, and for longer while things move. So the looking never outweighs the work.
  void CatchUp(size_t requests);

  // Runs engine code that may allocate. If memory runs out, schedules are left half unwound, so
  // none is ever resumed again: all pending and later operations fail.
  template <class Work>
  void Attempt(const Work& work) {
    try {
      if (!out_of_memory_) work();
    } catch (const std::bad_alloc&) {
      NoteOutOfMemory();
    }
    if (out_of_memory_) [[unlikely]] {
      FailPendingRequests();
    }
  }
  void NoteOutOfMemory() { out_of_memory_ = true; }
  // `handler` fails the transports and returns the cause.
  void SetOutOfMemoryHandler(std::function<absl::Status()> handler) {
    out_of_memory_handler_ = std::move(handler);
  }
  // Sets aside what it takes to report that memory has run out.
  void ReserveEmergencyMemory();

  template <class Predicate>
  void WaitUntil(const Predicate& done) {
    if (done()) return;
    Stall stall;
    unsigned idle_passes = 0;
    uint64_t spins = 0;
    do {
      if (PollForApplication()) {
        idle_passes = 0;
        stall.moved = true;
      } else if (++idle_passes == passes_between_pauses_) {
        idle_passes = 0;
        Pause(stall);
      } else if (++spins == kSpinsBeforeChore && chore_) {
        chore_();
      } else {
        RelaxProcessor();
      }
    } while (!done());
  }

  // Wakes whoever sleeps in the rank that `peer` describes. Call it after giving that rank work.
  void WakeIfAsleep(Presence& peer) const {
    if (peer.asleep.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      Wake(peer);
    }
  }
  void WakeProgressThreadOf(const Presence& peer) const;
  // For a rank that has waited so long for that peer.
  void WakeProgressThreadIfAway(const Presence& peer, Duration stalled) const;

  // Lets the sources do what is due when nothing has moved for so long.
  void ReportStall(Duration stalled);
  void RunPeriodicTasksIfDue(Instant now);
  Presence& presence() const { return *presence_; }

  BlockPool& blocks() { return blocks_; }
  unsigned passes_between_pauses() const { return passes_between_pauses_; }
  bool crowded() const { return crowded_; }
  const IntrusiveList<ScheduledRequest, Scheduler>& pending() const { return pending_; }
  bool idle() const { return pending_.empty(); }

  bool locked() const { return lock_.held(); }  // For assertions.

 private:
  friend class ProgressThread;
  friend class ScopedUnlock;
  friend class ScheduledRequest;
  friend class EngineGuard;

  // Longer than a pass within a host, and shorter than a crossing of the network.
  static constexpr unsigned kSpinsBeforeChore = 12;

  // How long nothing has moved.
  struct Stall {
    bool moved = true;  // Since the clock was last read.
    Instant idle_since;
    Duration next_report{};
  };

  bool PollForApplication() {
    const bool moved = Poll();
    if (application_jobs_.empty()) [[likely]] {
      return moved;
    }
    RunApplicationJob();
    return true;
  }

  [[gnu::cold]] void FailPendingRequests();
  void RunApplicationJob();
  void Pause(Stall& stall);
  Duration NoteIdleness(Stall& stall);
  bool PrepareToSleep(Sleeper sleeper, Descriptors& descriptors);
  void Sleep(Sleeper sleeper, const Descriptors& descriptors, Duration limit);
  void Wake(Presence& peer) const;
  void WakeProgressThread();

  EngineLock lock_;
  Presence* presence_ = &private_presence_;
  std::atomic<bool> background_in_deep_sleep_ = false;
  bool out_of_memory_ = false;
  const bool crowded_;
  const unsigned passes_between_pauses_;
  std::atomic<uint32_t> unattended_departures_ = 0;  // Read by the progress thread.
  IntrusiveList<Resumable, Resumable> ready_;
  IntrusiveList<ApplicationJob, ApplicationJob> application_jobs_;
  IntrusiveList<ScheduledRequest, Scheduler> pending_;
  std::vector<ProgressSource*> sources_;
  BlockPool blocks_;

  Stall test_stall_;
  unsigned idle_tests_ = 0;
  std::vector<PeriodicTask*> periodic_tasks_;
  Instant next_periodic_tasks_;
  std::function<void()> idle_hook_;
  std::function<void()> chore_;
  std::function<absl::Status()> out_of_memory_handler_;
  std::unique_ptr<std::byte[]> emergency_memory_;
  std::array<Doorbell, kSleepers> doorbells_;
  Presence private_presence_;
};

// Holds the engine lock for the application, as every call into the engine must. The lock is not
// recursive, so nothing that may call back (the native MPI, the user's code) runs under it.
class EngineGuard {
 public:
  explicit EngineGuard(Scheduler& scheduler) : scheduler_(scheduler) {
    scheduler_.lock_.Enter();
    scheduler_.presence_->unattended.store(false, std::memory_order_relaxed);
  }
  EngineGuard(const EngineGuard&) = delete;
  EngineGuard& operator=(const EngineGuard&) = delete;

  [[gnu::always_inline]] ~EngineGuard() {
    if (!scheduler_.idle()) {
      scheduler_.presence_->unattended.store(true, std::memory_order_relaxed);
      auto& departures = scheduler_.unattended_departures_;
      departures.store(departures.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
      if (scheduler_.background_in_deep_sleep_.load(std::memory_order_relaxed)) [[unlikely]] {
        scheduler_.WakeProgressThread();
      }
    }
    scheduler_.lock_.Leave();
  }

 private:
  Scheduler& scheduler_;
};

// Lets go of the engine lock for a moment, inside an EngineGuard.
class ScopedUnlock {
 public:
  explicit ScopedUnlock(Scheduler& scheduler) : scheduler_(scheduler) { scheduler_.lock_.Leave(); }
  ScopedUnlock(const ScopedUnlock&) = delete;
  ScopedUnlock& operator=(const ScopedUnlock&) = delete;
  ~ScopedUnlock() { scheduler_.lock_.Enter(); }

 private:
  Scheduler& scheduler_;
};

}  // namespace tutti::core
