#pragma once

#include <chrono>
#include <cstdio>

namespace tutti::bench {

// Rank 0 prints the mean in nanoseconds, which includes what a log's growth costs now and then.
template <class Send, class Receive>
void TimeRoundTrips(int rank, const Send& send, const Receive& receive) {
  constexpr int kWarmUp = 20'000;
  constexpr int kTimed = 200'000;
  std::chrono::steady_clock::time_point start;
  for (int trip = 0; trip < kWarmUp + kTimed; ++trip) {
    if (trip == kWarmUp) start = std::chrono::steady_clock::now();
    if (rank == 0) send();
    receive();
    if (rank != 0) send();
  }
  const std::chrono::duration<double, std::nano> total = std::chrono::steady_clock::now() - start;
  if (rank == 0) std::printf("%.1f\n", total.count() / kTimed);
}

}  // namespace tutti::bench
