#include "bench/model/model.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86gprintrin.h>

#include <cstring>
#include <ctime>

#include "bench/model/caches.h"
#include "bench/model/core.h"
#include "bench/model/fabric.h"
#include "bench/model/trace.h"
#include "bench/model/turns.h"

namespace tutti::model {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

bool pretends_cores = false;
thread_local bool in_series = false;
int64_t nanos_at_zero;

int RealAffinity(pid_t pid, size_t bytes, cpu_set_t* mask) {
  std::memset(mask, 0, bytes);
  return syscall(SYS_sched_getaffinity, pid, bytes, mask) < 0 ? -1 : 0;
}

}  // namespace

// These two take the place of the C library's.
extern "C" [[gnu::visibility("default")]] int clock_gettime(clockid_t id, timespec* time) noexcept {
  if (!in_series || (id != CLOCK_MONOTONIC && id != CLOCK_MONOTONIC_COARSE)) {
    static const auto real =
        reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
    return real(id, time);
  }
  __rdtsc();  // For its cost.
  // Stepping through that has moved the clock, which the compiler cannot know.
  const int64_t nanos = nanos_at_zero + static_cast<volatile Picos&>(now) / kNs;
  *time = {nanos / kNanosPerSecond, nanos % kNanosPerSecond};
  return 0;
}

extern "C" [[gnu::visibility("default")]] int sched_getaffinity(pid_t pid, size_t bytes,
                                                                cpu_set_t* mask) noexcept {
  if (RealAffinity(pid, bytes, mask) != 0) return -1;
  for (int core = 0; pretends_cores && core < kMaxRanks; ++core) CPU_SET_S(core, bytes, mask);
  return 0;
}

void PretendCores() { pretends_cores = true; }

void Open(const Place& place, const char* file) {
  me = place;
  OpenTurns(file);
  OpenCaches();
  OpenFabric();
}

// Only one rank runs at a time, and a turn passes fastest within a CPU.
Series::Series(int real_cpu) {
  RealAffinity(0, sizeof allowed_, &allowed_);
  cpu_set_t one = {};
  CPU_SET(real_cpu, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) GiveUp("the chosen CPU is not available");
  Rendezvous();
  FindSockets();
  FindSharedMemory();
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  nanos_at_zero = time.tv_sec * kNanosPerSecond + time.tv_nsec - now / kNs;
  AlignTimeStamps();
  in_series = true;
}

Series::~Series() {
  in_series = false;
  sched_setaffinity(0, sizeof allowed_, &allowed_);
}

Picos Series::Run(void (*function)(), Precision precision) {
  ClearTrace();
  BeginTurns(precision);
  StepThrough(function);
  return EndTurns();
}

bool Series::IsShared(const void* memory) const {
  return LineAt(reinterpret_cast<uint64_t>(memory)) != kPrivate;
}

}  // namespace tutti::model
