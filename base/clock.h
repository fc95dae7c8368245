#pragma once

#include <chrono>
#include <ctime>

namespace tutti::core {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

// Changes every few milliseconds, and costs a fraction of Clock::now().
inline long CoarseTick() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec;
}

}  // namespace tutti::core
