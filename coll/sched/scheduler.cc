#include "coll/sched/scheduler.h"

#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <utility>

#include "coll/sched/scheduled_request.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSpinsBetweenPauses = 32;
constexpr unsigned kIdleTestsBetweenHooks = 32;
constexpr size_t kEmergencyBytes = 1 << 20;  // Never touched, so it takes no pages.
constexpr Duration kFirstStallReport = 1us;
constexpr Duration kMaxStallReportInterval = 1ms;
constexpr Duration kPeriodicTaskInterval = 100ms;
// They make system calls, which would hold up a wait that is about to end, and all ranks with it.
constexpr Duration kStallBeforePeriodicTasks = 1ms;
constexpr Duration kMaxPeriodicTaskDelay = 900ms;
// A peer between its start call and its wait is back sooner than its thread could be woken.
constexpr Duration kWakeThreadAfter = 12us;
constexpr Duration kWakeGrace = 2us;
// A wake-up costs some 50 us, so a rank with a core of its own spins for long. But not for a whole
// time slice: two ranks that share their cores with other work could then keep missing each other.
constexpr Duration kSpinBeforeSleep = 1ms;
constexpr Duration kCrowdedSpinBeforeSleep = 2ms;
// The hook may enter the kernel. Among many ranks, one would always be there when a small call
// ends.
constexpr Duration kSpinBeforeHook = 5us;
// The native MPI may yield the core too, and each turn that a rank loses holds up all the others.
constexpr Duration kCrowdedSpinBeforeHook = 250us;
constexpr Duration kMaxHookWithoutYield = 10us;
// Short, because other threads' requests ring no doorbell.
constexpr Duration kCallerNap = 1ms;
// A caller with no other thread is woken, so its naps may grow to a share of the time it has
// waited.
constexpr Duration kMaxCallerNap = 50ms;
constexpr int kWaitPerNap = 4;

}  // namespace

Scheduler::Scheduler(Threading threading, bool crowded)
    : lock_(threading),
      crowded_(crowded),
      passes_between_pauses_(crowded ? 1 : kSpinsBetweenPauses) {}

void Scheduler::OpenDoorbells() {
  for (const Sleeper sleeper : {kCaller, kBackground}) {
    doorbells_[sleeper].Open();
    presence_->doorbells[sleeper] = doorbells_[sleeper].address();
  }
}

void Scheduler::PublishPresenceAt(Presence& shared) {
  shared.doorbells = presence_->doorbells;
  presence_ = &shared;
}

bool Scheduler::Advance() {
  const bool moved = PollForApplication();
  if (moved) {
    test_stall_.moved = true;
  } else {
    // The time that the program spent elsewhere between two tests counts as waiting too.
    NoteIdleness(test_stall_);
  }
  return moved;
}

void Scheduler::Test() {
  if (Advance()) return;
  const bool hook_due = idle_hook_ && ++idle_tests_ % kIdleTestsBetweenHooks == 0;
  if (!hook_due && !crowded_) return;
  const ScopedUnlock unlocked(*this);
  if (hook_due) idle_hook_();
  if (crowded_) sched_yield();
}

void Scheduler::CatchUp(size_t requests) {
  // A peer may be looking through as many. This outlasts that, or the two would keep missing each
  // other, and move only a ring's worth in each turn.
  constexpr size_t kPassesPerRequest = 4;
  constexpr size_t kFewRequests = 16;
  const size_t patience = kPassesPerRequest * (requests - std::min(requests, kFewRequests));
  for (size_t pass = 0, idle_passes = 0; pass < 4 * patience && idle_passes < patience && !idle();
       ++pass) {
    idle_passes = PollForApplication() ? 0 : crowded_ ? patience : idle_passes + 1;
  }
}

void Scheduler::ReserveEmergencyMemory() {
  emergency_memory_ = std::make_unique_for_overwrite<std::byte[]>(kEmergencyBytes);
}

void Scheduler::FailPendingRequests() {
  emergency_memory_.reset();
  const absl::Status cause = out_of_memory_handler_();
  while (!application_jobs_.empty()) application_jobs_.PopFront();
  while (!pending_.empty()) {
    pending_.front().RecordError(cause);
    pending_.front().Finish();
  }
}

void Scheduler::RunApplicationJob() {
  ApplicationJob& job = application_jobs_.PopFront();
  {
    const ScopedUnlock unlocked(*this);
    job.Run();
  }
  job.AfterRun();
}

// What a waiter does when spinning has not helped: all that is too slow for the way of a small
// message. Leaves the lock, so that the hook may call back and other threads get their turn.
void Scheduler::Pause(Stall& stall) {
  const Duration stalled = NoteIdleness(stall);
  // The native MPI cannot wake us, and its transfers crawl while we sleep.
  const bool sleepy =
      !idle_hook_ && stalled > (crowded_ ? kCrowdedSpinBeforeSleep : kSpinBeforeSleep);
  Descriptors descriptors;
  if (sleepy && !PrepareToSleep(kCaller, descriptors)) {
    stall.moved = true;
    return;
  }
  const ScopedUnlock unlocked(*this);
  if (idle_hook_ && stalled > (crowded_ ? kCrowdedSpinBeforeHook : kSpinBeforeHook)) {
    idle_hook_();
    // If the hook has given up the core, this is a new turn already.
    if (crowded_ && Clock::now() - stall.idle_since - stalled > kMaxHookWithoutYield) return;
  }
  if (sleepy) {
    const bool will_be_woken = !lock_.threaded() && !MustPoll(descriptors);
    Sleep(
        kCaller, descriptors,
        will_be_woken ? std::clamp(stalled / kWaitPerNap, kCallerNap, kMaxCallerNap) : kCallerNap);
  } else if (crowded_ || stalled > kSpinBeforeSleep || lock_.contended()) {
    sched_yield();
  }
}

// Returns how long nothing has moved, and does what is due by then.
Duration Scheduler::NoteIdleness(Stall& stall) {
  const Instant now = Clock::now();
  if (std::exchange(stall.moved, false)) {
    stall.idle_since = now;
    stall.next_report = kFirstStallReport;
  }
  const Duration stalled = now - stall.idle_since;
  if (stalled >= stall.next_report) {
    stall.next_report = stalled + std::min(stalled, kMaxStallReportInterval);
    ReportStall(stalled);
  }
  if (stalled >= kStallBeforePeriodicTasks || now - kMaxPeriodicTaskDelay >= next_periodic_tasks_)
    RunPeriodicTasksIfDue(now);
  return stalled;
}

void Scheduler::ReportStall(Duration stalled) {
  Attempt([&] {
    for (ProgressSource* source : sources_) source->OnStall(stalled);
  });
}

void Scheduler::RunPeriodicTasksIfDue(Instant now) {
  if (now < next_periodic_tasks_) return;
  next_periodic_tasks_ = now + UntilMultipleOf(kPeriodicTaskInterval);
  Attempt([&] {
    for (PeriodicTask* periodic_task : periodic_tasks_) periodic_task->RunPeriodicTask(now);
  });
}

// False if work turned up. The handshake is argued in presence.h.
bool Scheduler::PrepareToSleep(Sleeper sleeper, Descriptors& descriptors) {
  presence_->asleep.fetch_or(1U << sleeper);
  bool quiet = true;
  for (const Instant end = Clock::now() + kWakeGrace; quiet && Clock::now() < end;) quiet = !Poll();
  quiet = quiet && !Poll();
  Attempt([&] {
    for (ProgressSource* source : sources_) {
      const std::optional<int> descriptor = quiet ? source->Arm() : std::nullopt;
      quiet = descriptor.has_value();
      if (quiet) descriptors.push_back(*descriptor);
    }
  });
  if (!quiet) presence_->asleep.fetch_and(~(1U << sleeper));
  return quiet;
}

void Scheduler::Sleep(Sleeper sleeper, const Descriptors& descriptors, Duration limit) {
  absl::InlinedVector<pollfd, kUsualDescriptors> watched = {
      {.fd = doorbells_[sleeper].descriptor(), .events = POLLIN}};
  for (const int descriptor : descriptors) watched.push_back({.fd = descriptor, .events = POLLIN});
  const timespec timeout = {.tv_sec = limit / 1s, .tv_nsec = limit % 1s / 1ns};
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
  if (watched[0].revents != 0) doorbells_[sleeper].Silence();
  presence_->asleep.fetch_and(~(1U << sleeper));
}

void Scheduler::Wake(Presence& peer) const {
  const uint32_t asleep = peer.asleep.exchange(0);
  for (const Sleeper sleeper : {kCaller, kBackground}) {
    if ((asleep & (1U << sleeper)) != 0) doorbells_[kCaller].Ring(peer.doorbells[sleeper]);
  }
}

void Scheduler::WakeProgressThreadOf(const Presence& peer) const {
  doorbells_[kCaller].Ring(peer.doorbells[kBackground]);
}

// A thread that sleeps on the doorbell has done all that it can.
void Scheduler::WakeProgressThreadIfAway(const Presence& peer, Duration stalled) const {
  if (stalled >= kWakeThreadAfter && peer.unattended.load(std::memory_order_relaxed) &&
      peer.asleep.load(std::memory_order_relaxed) == 0)
    WakeProgressThreadOf(peer);
}

void Scheduler::WakeProgressThread() {
  background_in_deep_sleep_.store(false, std::memory_order_relaxed);
  WakeProgressThreadOf(*presence_);
}

}  // namespace tutti::core
