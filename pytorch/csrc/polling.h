#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace tutti_torch {

// Asks `done` until it says yes, or until `limit` has passed. Naps grow with the time waited.
template <class Done>
bool PollFor(std::chrono::milliseconds limit, const Done& done) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kSpin = std::chrono::microseconds(200);
  constexpr Clock::duration kLongestNap = std::chrono::milliseconds(5);
  const Clock::time_point start = Clock::now();
  while (!done()) {
    const Clock::duration waited = Clock::now() - start;
    if (std::chrono::floor<std::chrono::milliseconds>(waited) >= limit) return false;
    if (waited > kSpin) std::this_thread::sleep_for(std::min(waited / 8, kLongestNap));
  }
  return true;
}

}  // namespace tutti_torch
