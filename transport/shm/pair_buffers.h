// Buffers that two ranks pass back and forth: whoever reads a packet from one keeps it for a packet
// of its own. Reading has brought the lines into that rank's cache, so its stores need no other
// core, and a line crosses once for each payload. A staging buffer's lines cross twice.
//
// Each rank has a small pool of them. It lends them to the pairs that are active, and a pair that
// has gone quiet gives them back.
//
// Ordering: a buffer has one holder, and changes hands with a packet. So the ring's release and
// acquire put the old holder's reads and writes before the new one's (ring.h). The last holder
// releases `lent_to`, and the owner acquires it before it lends the buffer again.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "transport/shm/packet.h"

namespace tutti::core::shm {

inline constexpr size_t kPairBuffers = 12;
inline constexpr size_t kPairBufferBytes = 32 << 10;

struct PairBufferPool {
  static constexpr uint16_t kNobody = 0;

  std::array<std::atomic<uint16_t>, kPairBuffers> lent_to{};  // The other rank, plus one.
  alignas(4096) std::array<std::array<std::byte, kPairBufferBytes>, kPairBuffers> buffers;
};

// One rank's end of a pair. A buffer goes by its number in PacketHeader::buffer.
class PairBuffers {
 public:
  PairBuffers(PairBufferPool& mine, PairBufferPool& theirs, int rank, int peer)
      : pools_{rank < peer ? &mine : &theirs, rank < peer ? &theirs : &mine},
        my_side_(rank < peer ? 0 : 1),
        borrower_(static_cast<uint16_t>(peer + 1)) {}

  // The one that was read last, or a new one, or kNoBuffer.
  uint8_t Take() {
    used_ = true;
    return held_count_ != 0 ? held_[--held_count_] : Lend();
  }
  void Keep(uint8_t buffer) { held_[held_count_++] = buffer; }

  // Gives back what this end holds, unless it has sent something since the last call.
  void ReturnIfIdle() {
    if (std::exchange(used_, false)) return;
    for (const uint8_t buffer : std::span(held_).first(std::exchange(held_count_, 0))) {
      PoolOf(buffer).lent_to[IndexOf(buffer)].store(PairBufferPool::kNobody,
                                                    std::memory_order_release);
    }
  }

  // Whether the peer can have sent so much in it.
  bool IsPeers(uint8_t buffer, size_t bytes) const {
    const auto held = std::span(held_).first(held_count_);
    return IndexOf(buffer) < kPairBuffers && bytes <= kPairBufferBytes &&
           std::ranges::find(held, buffer) == held.end();
  }

  std::byte* data(uint8_t buffer) const { return PoolOf(buffer).buffers[IndexOf(buffer)].data(); }

 private:
  static constexpr size_t kMaxLentToOnePair = 4;

  static size_t IndexOf(uint8_t buffer) { return (buffer - kFirstPairBuffer) / 2; }
  PairBufferPool& PoolOf(uint8_t buffer) const { return *pools_[buffer % 2]; }

  uint8_t Lend() {
    auto& lent_to = pools_[my_side_]->lent_to;
    size_t lent = 0;
    size_t idle = kPairBuffers;
    for (size_t i = 0; i < kPairBuffers; ++i) {
      const uint16_t holder = lent_to[i].load(std::memory_order_acquire);
      if (holder == borrower_ && ++lent == kMaxLentToOnePair) return kNoBuffer;
      if (holder == PairBufferPool::kNobody) idle = std::min(idle, i);
    }
    if (idle == kPairBuffers) return kNoBuffer;
    lent_to[idle].store(borrower_, std::memory_order_relaxed);
    return static_cast<uint8_t>(kFirstPairBuffer + 2 * idle + my_side_);
  }

  std::array<PairBufferPool*, 2> pools_;  // The lower rank's comes first.
  uint8_t my_side_;
  uint16_t borrower_;
  bool used_ = false;
  uint8_t held_count_ = 0;
  std::array<uint8_t, 2 * kPairBuffers> held_{};
};

}  // namespace tutti::core::shm
