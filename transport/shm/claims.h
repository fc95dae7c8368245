// Divides the copying of one message: its sender claims from the front, its receiver from the back.
//
// Ordering: the word guards no data. It only has to give each byte to one side, which any atomic
// read-modify-write does, so all accesses are relaxed. Reset comes before the release of the
// ready-to-send in the ring, and the bytes are handed over by the packets that report them.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tutti::core::shm {

struct ByteRange {
  size_t position = 0;
  size_t bytes = 0;
};

class Claims {
 public:
  // Tells the uses of one word apart: a receiver may come to a ready-to-send after its sender is
  // done.
  struct Key {
    uint32_t id;
    size_t message_bytes;
  };

  void Reset(const Key& key) {
    const size_t grain = Grain(key);
    const auto grains = static_cast<uint16_t>((key.message_bytes + grain - 1) / grain);
    word_.store({key.id, 0, grains}, std::memory_order_relaxed);
  }

  // About `bytes` if that much is left, and an empty range if nothing is.
  ByteRange ClaimFront(const Key& key, size_t bytes) { return Claim(key, bytes, true); }
  ByteRange ClaimBack(const Key& key, size_t bytes) { return Claim(key, bytes, false); }

  // Gives back the receiver's latest claim.
  void ReturnBack(const Key& key, const ByteRange& range) {
    const size_t grain = Grain(key);
    const auto back = static_cast<uint16_t>((range.position + range.bytes + grain - 1) / grain);
    Word old = word_.load(std::memory_order_relaxed);
    while (
        !word_.compare_exchange_weak(old, {old.id, old.front, back}, std::memory_order_relaxed)) {
    }
  }

 private:
  // Grains [front, back) are unclaimed.
  struct alignas(uint64_t) Word {
    uint32_t id;
    uint16_t front;
    uint16_t back;
  };

  static size_t Grain(const Key& key) {
    constexpr size_t kPage = 4096;
    return (key.message_bytes / (kPage << 15) + 1) * kPage;
  }

  ByteRange Claim(const Key& key, size_t bytes, bool from_front) {
    const size_t grain = Grain(key);
    Word old = word_.load(std::memory_order_relaxed);
    for (;;) {
      if (old.id != key.id || old.front >= old.back) return {};
      const auto grains = static_cast<uint16_t>(
          std::clamp<size_t>((bytes + grain - 1) / grain, 1, old.back - old.front));
      Word next = old;
      from_front ? next.front += grains : next.back -= grains;
      if (!word_.compare_exchange_weak(old, next, std::memory_order_relaxed)) continue;
      const size_t position =
          std::min((from_front ? old.front : next.back) * grain, key.message_bytes);
      return {position, std::min(grains * grain, key.message_bytes - position)};
    }
  }

  std::atomic<Word> word_;
  static_assert(std::atomic<Word>::is_always_lock_free);
};

}  // namespace tutti::core::shm
