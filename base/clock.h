#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace tutti::core {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

// Hosts agree on it.
inline Duration WallTime() { return std::chrono::system_clock::now().time_since_epoch(); }

// For timers that end together on all ranks. At odd times, one or another would hold up every
// barrier of a large job.
inline Duration UntilMultipleOf(Duration period) { return period - WallTime() % period; }

// The processor's own counter, which is several times cheaper to read than the clock.
using Ticks = int64_t;
inline Ticks ReadTicks() {
#ifdef __x86_64__
  return static_cast<Ticks>(__builtin_ia32_rdtsc());
#else
  return Clock::now().time_since_epoch().count();
#endif
}

// Learns the counter's rate, ever more exactly, from the time since it was made.
class TickRate {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  double seconds_per_tick() const {
    return seconds() / static_cast<double>(ReadTicks() - first_ + 1);
  }

 private:
  Instant start_ = Clock::now();
  Ticks first_ = ReadTicks();
};

// Changes every few milliseconds, and costs a fraction of Clock::now().
inline long CoarseTick() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec;
}

}  // namespace tutti::core
