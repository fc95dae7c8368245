#include "coll/sched/progress_thread.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/float_mode.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// Long enough to wake a peer's thread, and for its answer to come.
constexpr Duration kSpinForAnswer = 100us;
// The thread wakes this often while the program keeps posting, so that no start call has to wake
// it. Among crowded ranks it stops at the first tick without a post, as each takes somebody's core.
constexpr Duration kTick = 4ms;
constexpr Duration kTickingAfterPost = 100ms;
// A start call that wakes the thread often loses its core to it. The program gets that back for a
// moment, since its next call is often the wait. Among crowded ranks its turn takes longer to come.
constexpr Duration kNapAfterStartCall = 50us;
constexpr Duration kCrowdedNapAfterStartCall = kTick;
// Housekeeping needs a turn now and then even in an idle program.
constexpr Duration kMaxSleep = 64 * kTick;

thread_local bool is_this_thread = false;

absl::Status Pin(std::thread& thread, int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof only, &only) == 0) return {};
  return Error(Fault::kSetting,
               absl::StrCat("TUTTI_PROGRESS_CPU=", cpu, " is no CPU that this process may use"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ProgressThread>> ProgressThread::Start(Scheduler& scheduler,
                                                                      std::optional<int> cpu) {
  // A thread inherits its creator's signal mask.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &previous, nullptr); };

  scheduler.lock_.AdmitBackground();
  auto background = std::make_unique<ProgressThread>(scheduler);
  try {
    background->thread_ = std::thread(&ProgressThread::Run, background.get());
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

bool ProgressThread::IsCurrent() { return is_this_thread; }

ProgressThread::~ProgressThread() {
  if (!thread_.joinable()) return;
  stopping_.store(true);
  scheduler_.WakeProgressThread();
  thread_.join();
}

// Taking the lock interrupts all the program's threads, so this does that only when there is work.
void ProgressThread::Run() {
  is_this_thread = true;
  const auto no_traps = ScopedFloatMode::NoTraps();  // No handler could run on this thread.
  uint32_t departures_seen = 0;
  Instant last_post;
  int64_t last_turn = 0;
  Duration sleep = kTick;
  Descriptors descriptors;
  while (!stopping_.load()) {
    const Instant now = Clock::now();
    const uint32_t departures = scheduler_.unattended_departures_.load(std::memory_order_relaxed);
    const bool freshly_posted = std::exchange(departures_seen, departures) != departures;
    if (freshly_posted) last_post = now;

    descriptors.clear();
    const int64_t turn = WallTime() / kMaxSleep;
    const bool needed = scheduler_.presence_->unattended.load(std::memory_order_relaxed) ||
                        scheduler_.presence_->backed_up.load(std::memory_order_relaxed) ||
                        turn != last_turn;
    bool awaits_peers = false;
    if (needed && scheduler_.lock_.TryEnterFromBackground()) {
      last_turn = turn;
      awaits_peers = Drive(freshly_posted, descriptors);
      scheduler_.lock_.LeaveFromBackground();
    }

    // Sleeps lengthen step by step, so a start call that just misses the flag waits for a short
    // one.
    const bool posts_ended = scheduler_.crowded() || now - last_post > kTickingAfterPost;
    const bool backs_off =
        !freshly_posted && !MustPoll(descriptors) && (awaits_peers || posts_ended);
    sleep = backs_off ? std::min(2 * sleep, kMaxSleep) : kTick;
    scheduler_.background_in_deep_sleep_.store(backs_off, std::memory_order_relaxed);
    scheduler_.Sleep(kBackground, descriptors, UntilMultipleOf(sleep));
    const bool woken_by_start_call =
        backs_off && !scheduler_.background_in_deep_sleep_.load(std::memory_order_relaxed);
    if (woken_by_start_call && !awaits_peers && !stopping_.load()) {
      scheduler_.Sleep(kBackground, {},
                       scheduler_.crowded() ? kCrowdedNapAfterStartCall : kNapAfterStartCall);
    }
  }
}

// Returns when all is done or the application is back; or true if a peer will wake this thread.
bool ProgressThread::Drive(bool freshly_posted, Descriptors& descriptors) {
  scheduler_.RunPeriodicTasksIfDue(Clock::now());
  Scheduler::Stall stall;
  bool worth_spinning = freshly_posted;
  while (!scheduler_.lock_.claimed_by_application()) {
    if (scheduler_.Poll()) {
      stall.moved = worth_spinning = true;
    } else if (scheduler_.idle()) {
      scheduler_.presence_->unattended.store(false, std::memory_order_relaxed);
      return false;
    } else if (worth_spinning && scheduler_.NoteIdleness(stall) < kSpinForAnswer) {
      if (scheduler_.crowded()) sched_yield();
    } else if (scheduler_.PrepareToSleep(kBackground, descriptors)) {
      return true;
    } else {
      descriptors.clear();
      stall.moved = worth_spinning = true;
    }
  }
  return false;
}

}  // namespace tutti::core
