// This rank's staging buffers, which serve all its peers. Each carries one packet's payload.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "transport/shm/segment.h"

namespace tutti::core::shm {

class StagingBuffers {
 public:
  explicit StagingBuffers(Arena& mine) : arena_(mine), idle_(kStagingBuffers) {
    std::iota(idle_.begin(), idle_.end(), 0);
  }

  std::byte* data(uint8_t buffer) const { return arena_.staging[buffer].data(); }

  // kNoBuffer if none is idle. Lines that the reader's core still holds are slow to write, so the
  // chunks of a large message take all buffers in turn. An eager message takes the warmest.
  uint8_t Take(PacketKind kind) {
    if (idle_.empty()) return kNoBuffer;
    const auto place = kind == PacketKind::kData ? idle_.begin() : idle_.end() - 1;
    const uint8_t buffer = *place;
    idle_.erase(place);
    return buffer;
  }

  void Release(uint8_t buffer) { idle_.push_back(buffer); }

 private:
  Arena& arena_;
  std::vector<uint8_t> idle_;  // The one released last comes last.
};

}  // namespace tutti::core::shm
