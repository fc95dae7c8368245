// Chooses how to fill the staging buffers for one peer, by timing both ways now and then.
//
// An ordinary store must first take the line away from the reader's cache. Between cores that share
// a cache that is quick. Between others it can take several times longer than streaming past the
// caches to memory. Topology does not tell which: a hypervisor moves its cores without a word.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "datatype/copy.h"

namespace tutti::core::shm {

class StoreGauge {
 public:
  void Fill(std::byte* buffer, const std::byte* data, size_t bytes) {
    if (bytes < kLeastBulkBytes) return CopyBytes(buffer, data, bytes);
    if (fills_until_trial_ == 0) return FillAndTime(buffer, data, bytes);
    --fills_until_trial_;
    (streaming_ ? StreamBulk : CopyBulk)(buffer, data, bytes);
  }

 private:
  void FillAndTime(std::byte* buffer, const std::byte* data, size_t bytes);

  bool streaming_ = false;
  // The first use of a buffer says nothing, since the peer has not read it yet.
  uint32_t fills_until_trial_ = 8;
  uint32_t trial_interval_ = 16;
  uint32_t trial_fills_ = 0;
  std::array<double, 2> least_cost_{};  // Per byte: ordinary, streaming.
};

}  // namespace tutti::core::shm
