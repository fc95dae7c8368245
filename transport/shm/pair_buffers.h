// Buffers that two ranks pass back and forth: whoever reads a packet from one keeps it for a packet
// of its own. Reading has brought the lines into that rank's cache, so its stores need no other
// core, and a line crosses once for each payload. A staging buffer's lines cross twice.
//
// Ordering: a pair buffer has one holder, and changes hands with a packet. So the ring's release
// and acquire put the old holder's reads and writes before the new one's (ring.h).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "transport/shm/packet.h"

namespace tutti::core::shm {

inline constexpr uint8_t kMaxPairBuffersEach = 4;

// Where a pair's pair buffers lie: `count` in the arena of each.
struct PairBufferAreas {
  std::array<std::byte*, 2> areas;  // The lower rank's comes first.
  uint8_t count;
  uint32_t pair_buffer_bytes;
};

// A pair buffer goes by its number in PacketHeader::buffer.
class PairBuffers {
 public:
  PairBuffers(const PairBufferAreas& areas, bool lower) : areas_(areas) {
    for (uint8_t i = 0; i < areas.count; ++i) Keep(kFirstPairBuffer + 2 * i + (lower ? 0 : 1));
  }

  // The one that was read last, or kNoBuffer.
  uint8_t Take(size_t bytes) {
    return held_count_ != 0 && bytes <= areas_.pair_buffer_bytes ? held_[--held_count_] : kNoBuffer;
  }
  void Keep(uint8_t pair_buffer) { held_[held_count_++] = pair_buffer; }

  // Whether the peer can have sent so much on it.
  bool IsPeers(uint8_t pair_buffer, size_t bytes) const {
    const auto held = std::span(held_).first(held_count_);
    return pair_buffer - kFirstPairBuffer < 2 * areas_.count && bytes <= areas_.pair_buffer_bytes &&
           std::ranges::find(held, pair_buffer) == held.end();
  }

  std::byte* data(uint8_t pair_buffer) const {
    const size_t index = pair_buffer - kFirstPairBuffer;
    return areas_.areas[index % 2] + index / 2 * areas_.pair_buffer_bytes;
  }

 private:
  PairBufferAreas areas_;
  uint8_t held_count_ = 0;
  std::array<uint8_t, size_t{2} * kMaxPairBuffersEach> held_{};
};

}  // namespace tutti::core::shm
