// Whether a peer's cache is as far away as memory, by timing the load of a line that it has
// written.
//
// Between cores that share a cache, buffers are best used in place and with ordinary stores.
// Between others each line would then cross twice, since its owner has to take it back, and
// streaming it through memory is quicker. Topology does not tell which: a hypervisor moves its
// cores without a word.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "base/clock.h"

namespace tutti::core::shm {

class Distance {
 public:
  bool far() const { return votes_ > 0; }

  // Whether it is time for another load.
  bool due() const { return untimed_bytes_ >= kBytesBetweenLoads; }
  void Count(size_t bytes_sent) { untimed_bytes_ += bytes_sent; }
  // The peer had written nothing.
  void Postpone() { untimed_bytes_ = kBytesBetweenLoads / 4 * 3; }

  // A majority of the last few decides, because any one may meet an interrupt.
  void Note(Duration load) {
    untimed_bytes_ = 0;
    votes_ = std::clamp(votes_ + (load >= kMinFarLoad ? 1 : -1), 1 - kMaxLead, kMaxLead);
  }

 private:
  // A shared cache answers in 15 to 50 ns, and memory in 80 or more.
  static constexpr Duration kMinFarLoad = std::chrono::nanoseconds(65);
  static constexpr size_t kBytesBetweenLoads = 512 << 10;
  static constexpr int kMaxLead = 3;

  size_t untimed_bytes_ = kBytesBetweenLoads;
  int votes_ = 0;
};

}  // namespace tutti::core::shm
