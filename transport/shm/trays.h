// Buffers that two ranks pass back and forth: whoever reads a packet from one keeps it for a packet
// of its own. Reading has brought the lines into that rank's cache, so its stores need no other
// core, and a line crosses once for each payload. A staging buffer's lines cross twice.
//
// Ordering: a tray has one holder, and changes hands with a packet. So the ring's release and
// acquire put the old holder's reads and writes before the new one's (ring.h).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "transport/shm/packet.h"

namespace tutti::core::shm {

inline constexpr uint8_t kMostTraysEach = 4;

// Where a pair's trays lie: `count` in the arena of each.
struct TrayRacks {
  std::array<std::byte*, 2> racks;  // The lower rank's comes first.
  uint8_t count;
  uint32_t tray_bytes;
};

// A tray goes by its number in PacketHeader::buffer.
class Trays {
 public:
  Trays(const TrayRacks& racks, bool lower) : racks_(racks) {
    for (uint8_t i = 0; i < racks.count; ++i) Keep(kFirstTray + 2 * i + (lower ? 0 : 1));
  }

  // The one that was read last, or kNoBuffer.
  uint8_t Take(size_t bytes) {
    return held_count_ != 0 && bytes <= racks_.tray_bytes ? held_[--held_count_] : kNoBuffer;
  }
  void Keep(uint8_t tray) { held_[held_count_++] = tray; }

  // Whether there are trays for so much, but none is here.
  bool AreAllAway(size_t bytes) const {
    return held_count_ == 0 && racks_.count != 0 && bytes <= racks_.tray_bytes;
  }

  // Whether the peer can have sent so much on it.
  bool IsPeers(uint8_t tray, size_t bytes) const {
    const auto held = std::span(held_).first(held_count_);
    return tray - kFirstTray < 2 * racks_.count && bytes <= racks_.tray_bytes &&
           std::ranges::find(held, tray) == held.end();
  }

  std::byte* data(uint8_t tray) const {
    const size_t index = tray - kFirstTray;
    return racks_.racks[index % 2] + index / 2 * racks_.tray_bytes;
  }

 private:
  TrayRacks racks_;
  uint8_t held_count_ = 0;
  std::array<uint8_t, size_t{2} * kMostTraysEach> held_{};
};

}  // namespace tutti::core::shm
