#include "bench/manycore/virtual_cores.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>

namespace tutti::bench {
namespace {

constexpr long kSliceNanoseconds = 25'000;
constexpr long kSecond = 1'000'000'000;

// Shared by all ranks. Only the one whose turn it is touches the clocks.
struct Board {
  pthread_barrier_t barrier;
  std::array<std::atomic<int>, kMaxVirtualCores> turn;
  std::array<double, kMaxVirtualCores> clock;
  std::array<double, kMaxVirtualCores> took;
};

Board* board = nullptr;
int my_core = 0;
int cores = 0;
timer_t timer;
std::atomic<long> slice_start;
thread_local std::atomic<bool> stepping;
thread_local std::atomic<long> paused_nanoseconds;

int ReadRealClock(clockid_t id, timespec* time) {
  static auto* const next =
      reinterpret_cast<decltype(clock_gettime)*>(dlsym(RTLD_NEXT, "clock_gettime"));
  return next(id, time);
}

long RealNanoseconds() {
  timespec time{};
  ReadRealClock(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

double SliceMicroseconds(long now) { return static_cast<double>(now - slice_start) / 1e3; }

void SetTimer(long nanoseconds) {
  const itimerspec once = {.it_value = {.tv_nsec = nanoseconds}};
  timer_settime(timer, 0, &once, nullptr);
}

void GiveTurnToTheLast() {
  const auto last =
      std::min_element(board->clock.begin(), board->clock.begin() + cores) - board->clock.begin();
  if (std::isinf(board->clock[last])) return;
  board->turn[last] = 1;
  if (last != my_core) syscall(SYS_futex, &board->turn[last], FUTEX_WAKE, 1);
}

void TakeTurn(long stopped) {
  while (board->turn[my_core].exchange(0) == 0)
    syscall(SYS_futex, &board->turn[my_core], FUTEX_WAIT, 0, nullptr);
  SetTimer(kSliceNanoseconds);
  slice_start = RealNanoseconds();
  paused_nanoseconds += slice_start - stopped;
}

void EndSlice(int /*signal*/) {
  if (!stepping) return;
  const int saved = errno;
  const long stopped = RealNanoseconds();
  board->clock[my_core] += SliceMicroseconds(stopped);
  GiveTurnToTheLast();
  TakeTurn(stopped);
  errno = saved;
}

void MaskSlices(int how) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGRTMAX - 1);
  pthread_sigmask(how, &set, nullptr);
}

Board* ShareBoard() {
  int owner = getpid();
  MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string name = "/tutti-manycore." + std::to_string(owner);
  const int file = shm_open(name.c_str(), O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, sizeof(Board)) != 0) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Barrier(MPI_COMM_WORLD);
  if (my_core == 0) shm_unlink(name.c_str());
  return static_cast<Board*>(
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

}  // namespace

void StartVirtualCores() {
  MPI_Comm_rank(MPI_COMM_WORLD, &my_core);
  MPI_Comm_size(MPI_COMM_WORLD, &cores);
  board = ShareBoard();
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  if (my_core == 0) pthread_barrier_init(&board->barrier, &shared, cores);
  MPI_Barrier(MPI_COMM_WORLD);

  cpu_set_t one{};
  CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &one);
  sched_setaffinity(0, sizeof one, &one);
  MaskSlices(SIG_BLOCK);
  struct sigaction action{};
  action.sa_handler = EndSlice;
  action.sa_flags = SA_RESTART;
  sigaction(SIGRTMAX - 1, &action, nullptr);
  sigevent event = {.sigev_signo = SIGRTMAX - 1, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  timer_create(CLOCK_MONOTONIC, &event, &timer);
}

double TimeOnVirtualCores(const std::function<void()>& call) {
  board->clock[my_core] = 0;
  pthread_barrier_wait(&board->barrier);
  if (my_core == 0) {
    usleep(2000);  // Until all are asleep.
    GiveTurnToTheLast();
  }
  TakeTurn(RealNanoseconds());
  stepping = true;
  MaskSlices(SIG_UNBLOCK);
  call();
  stepping = false;
  board->took[my_core] = board->clock[my_core] + SliceMicroseconds(RealNanoseconds());
  SetTimer(0);
  MaskSlices(SIG_BLOCK);
  board->clock[my_core] = INFINITY;
  GiveTurnToTheLast();
  pthread_barrier_wait(&board->barrier);
  return *std::max_element(board->took.begin(), board->took.begin() + cores);
}

// These three take the place of libc's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

extern "C" int clock_gettime(clockid_t id, timespec* time) noexcept {
  if (id != CLOCK_MONOTONIC) return ReadRealClock(id, time);
  for (;;) {
    const long paused = paused_nanoseconds;
    const long now = RealNanoseconds() - paused;
    *time = {now / kSecond, now % kSecond};
    if (paused == paused_nanoseconds) return 0;
  }
}

extern "C" int sched_yield() noexcept {
  return stepping ? 0 : static_cast<int>(syscall(SYS_sched_yield));
}

extern "C" int sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t* mask) noexcept {
  std::memset(mask, 0, bytes);
  if (syscall(SYS_sched_getaffinity, pid, bytes, mask) < 0) return -1;
  if (std::getenv("MANYCORE_PLENTY") != nullptr)
    std::memset(mask, 0xff, std::min<size_t>(bytes, kMaxVirtualCores / 8));
  return 0;
}

#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace tutti::bench
