#include "coll/sched/background_thread.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// A tick takes some microseconds from the application. The quick one is for a program that has
// lately left an operation for longer than a tick; the other, for one that has always come back.
constexpr Duration kQuickTick = 700us;
constexpr Duration kTick = 4ms;
constexpr Duration kQuietSpell = 100ms;
// Chores need a turn now and then even in an idle program.
constexpr Duration kDeepestSleep = 250ms;
// Long enough for a nudge to wake a peer's thread, and for its answer to come.
constexpr Duration kSpinBeforeSleep = 100us;

absl::Status Pin(std::thread& thread, int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof only, &only) == 0) return {};
  return Error(Fault::kSetting,
               absl::StrCat("TUTTI_PROGRESS_CPU=", cpu, " is no CPU that this process may use"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<BackgroundThread>> BackgroundThread::Start(Scheduler& scheduler,
                                                                          std::optional<int> cpu) {
  // A thread inherits its creator's signal mask.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &previous, nullptr); };

  scheduler.gate_.AdmitBackground();
  auto background = std::make_unique<BackgroundThread>(scheduler);
  try {
    background->thread_ = std::thread(&BackgroundThread::Run, background.get());
  } catch (const std::system_error& error) {
    return Error(Fault::kSystem, absl::StrCat("cannot start the progress thread (", error.what(),
                                              "); TUTTI_PROGRESS_THREAD=off does without it"));
  }
  pthread_setname_np(background->thread_.native_handle(), "tutti-progress");
  if (absl::Status pinned = cpu ? Pin(background->thread_, *cpu) : absl::OkStatus(); !pinned.ok()) {
    return pinned;
  }
  return background;
}

BackgroundThread::~BackgroundThread() {
  if (!thread_.joinable()) return;
  stopping_.store(true);
  scheduler_.WakeBackgroundThread();
  thread_.join();
}

void BackgroundThread::Run() {
  uint32_t departures_seen = 0;
  Instant last_departure;
  Instant last_turn;
  Instant last_desertion;
  bool was_unattended = false;
  Duration nap = kTick;
  std::vector<int> descriptors;
  while (!stopping_.load()) {
    const Instant now = Clock::now();
    const uint32_t departures = scheduler_.unattended_departures_.load(std::memory_order_relaxed);
    const bool freshly_posted = std::exchange(departures_seen, departures) != departures;
    if (freshly_posted) last_departure = now;

    descriptors.clear();
    const bool unattended = scheduler_.presence_->unattended.load(std::memory_order_relaxed);
    if (std::exchange(was_unattended, unattended) && !freshly_posted) last_desertion = now;
    const bool needed = unattended || now - last_turn >= kDeepestSleep;
    if (needed && scheduler_.gate_.TryEnterFromBackground()) {
      last_turn = now;
      Drive(freshly_posted, descriptors);
      scheduler_.gate_.LeaveFromBackground();
    }

    // Naps lengthen step by step, so a start call that just missed the flag waits for a short one.
    const bool quiet = now - last_departure > kQuietSpell;
    scheduler_.background_in_deep_sleep_.store(quiet, std::memory_order_relaxed);
    const bool attentive = now - last_desertion < kQuietSpell;
    scheduler_.background_attentive_.store(attentive, std::memory_order_relaxed);
    const Duration tick = attentive ? kQuickTick : kTick;
    nap = quiet ? std::min(2 * nap, kDeepestSleep) : tick;
    scheduler_.Sleep(kBackground, descriptors, nap);
  }
}

// Returns when all is done, the application is back, or `descriptors` will tell of further work.
void BackgroundThread::Drive(bool freshly_posted, std::vector<int>& descriptors) {
  scheduler_.RunChoresIfDue(Clock::now());
  Scheduler::Patience patience;
  bool worth_spinning = freshly_posted;
  while (!scheduler_.gate_.claimed_by_application()) {
    if (scheduler_.Poll()) {
      patience.moved = worth_spinning = true;
    } else if (scheduler_.idle()) {
      scheduler_.presence_->unattended.store(false, std::memory_order_relaxed);
      return;
    } else if (worth_spinning && scheduler_.NoteIdleness(patience) < kSpinBeforeSleep) {
      if (scheduler_.crowded()) sched_yield();
    } else if (scheduler_.PrepareToSleep(kBackground, descriptors)) {
      return;
    } else {
      descriptors.clear();
      patience.moved = worth_spinning = true;
    }
  }
}

}  // namespace tutti::core
