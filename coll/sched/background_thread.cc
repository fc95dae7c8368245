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

// A tick takes some microseconds from the application, so quick ones are kept for when they pay.
constexpr Duration kQuickTick = 700us;
constexpr Duration kTick = 4ms;
constexpr Duration kQuietSpell = 100ms;
// Chores need a turn now and then even in an idle program.
constexpr Duration kDeepestSleep = 250ms;
// Long enough for a nudge to wake a peer's thread, and for its answer to come.
constexpr Duration kSpinForAnswer = 100us;

// What the thread has seen of the application, and so how soon to look again.
class Rhythm {
 public:
  void Note(Instant now, bool freshly_posted, bool unattended) {
    if (std::exchange(was_unattended_, unattended) && !freshly_posted) last_desertion_ = now;
    if (freshly_posted) period_ = now - std::exchange(last_post_, now);
    const Duration since_post = now - last_post_;
    quiet_ = since_post > kQuietSpell;
    // A program that leaves its operations for longer than a tick mostly does so in a loop.
    const bool deserts = now - last_desertion_ < kQuietSpell && since_post < 2 * period_;
    const Duration until_due = deserts ? period_ * 5 / 6 - since_post : kTick;
    // Naps lengthen step by step, so a start call that just missed `quiet` waits for a short one.
    nap_ = quiet_ ? std::min(2 * nap_, kDeepestSleep) : std::clamp(until_due, kQuickTick, kTick);
  }

  bool quiet() const { return quiet_; }
  Duration nap() const { return nap_; }

 private:
  Instant last_post_;
  Instant last_desertion_;
  Duration period_{};
  Duration nap_ = kTick;
  bool was_unattended_ = false;
  bool quiet_ = false;
};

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
  Instant last_turn;
  Rhythm rhythm;
  Descriptors descriptors;
  while (!stopping_.load()) {
    const Instant now = Clock::now();
    const uint32_t departures = scheduler_.unattended_departures_.load(std::memory_order_relaxed);
    const bool freshly_posted = std::exchange(departures_seen, departures) != departures;
    const bool unattended = scheduler_.presence_->unattended.load(std::memory_order_relaxed);
    rhythm.Note(now, freshly_posted, unattended);

    descriptors.clear();
    const bool needed = unattended || now - last_turn >= kDeepestSleep;
    if (needed && scheduler_.gate_.TryEnterFromBackground()) {
      last_turn = now;
      Drive(freshly_posted, descriptors);
      scheduler_.gate_.LeaveFromBackground();
    }

    scheduler_.background_in_deep_sleep_.store(rhythm.quiet(), std::memory_order_relaxed);
    scheduler_.background_attentive_.store(rhythm.nap() == kQuickTick, std::memory_order_relaxed);
    scheduler_.Sleep(kBackground, descriptors, rhythm.nap());
  }
}

// Returns when all is done, the application is back, or `descriptors` will tell of further work.
void BackgroundThread::Drive(bool freshly_posted, Descriptors& descriptors) {
  scheduler_.RunChoresIfDue(Clock::now());
  Scheduler::Patience patience;
  bool worth_spinning = freshly_posted;
  while (!scheduler_.gate_.claimed_by_application()) {
    if (scheduler_.Poll()) {
      patience.moved = worth_spinning = true;
    } else if (scheduler_.idle()) {
      scheduler_.presence_->unattended.store(false, std::memory_order_relaxed);
      return;
    } else if (worth_spinning && scheduler_.NoteIdleness(patience) < kSpinForAnswer) {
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
