// A queue of packets from one rank to another. A slot's first cache line holds its flag, its header
// and 40 bytes of payload, so a tiny message is one line transfer.
//
// Ordering, on any architecture. Each word has one writer. The writer fills a slot, and any staging
// buffer that it names, before it releases the stamp; the reader acquires the stamp before it reads
// them. The reader releases `consumed` after its last read; the writer acquires it before it reuses
// the slot or the buffer. A slot's stamp is the number of packets up to and including it, so the
// stale stamp differs from the awaited one by the ring's length, also when the count wraps.
#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/processor.h"
#include "transport/shm/packet.h"

namespace tutti::core::shm {

struct Slot {
  // A payload that needs more lines keeps out of the first. The reader polls that one, and would
  // take it away between the payload's store and the flag's.
  static size_t PayloadOffset(size_t bytes) {
    return sizeof(Slot) + bytes <= kCacheLine ? sizeof(Slot) : kCacheLine;
  }
  std::byte* payload(size_t bytes) {
    return reinterpret_cast<std::byte*>(this) + PayloadOffset(bytes);
  }
  const std::byte* payload(size_t bytes) const {
    return reinterpret_cast<const std::byte*>(this) + PayloadOffset(bytes);
  }

  PacketHeader header() const { return {kind, buffer, payload_bytes, {key_or_chunk}}; }
  void SetHeader(PacketKind its_kind, uint8_t its_buffer, size_t its_bytes,
                 const MatchKey& match_key) {
    kind = its_kind;
    buffer = its_buffer;
    payload_bytes = static_cast<uint16_t>(its_bytes);
    key_or_chunk = match_key;
  }

  // The header's fields, with the stamp in what would be its padding.
  std::atomic<uint32_t> stamp;
  PacketKind kind;
  uint8_t buffer;
  uint16_t payload_bytes;
  MatchKey key_or_chunk;
};
static_assert(sizeof(Slot) == 24);

// Rings start here rather than at 0, so that every job and test passes the wrap early.
inline constexpr uint32_t kFirstCount = -64U;

struct alignas(kNoFalseSharing) ConsumedCount {
  std::atomic<uint32_t> packets = kFirstCount;
  std::atomic<bool> congested = false;  // The reader's backlog is at its limit. Guards no data.
};

struct Ring {
  Slot& at(uint32_t count) const {
    return *reinterpret_cast<Slot*>(slots + size_t{count & (length - 1)} * slot_bytes);
  }
  size_t payload_capacity() const { return slot_bytes - kCacheLine; }

  std::byte* slots;
  ConsumedCount* consumed;
  uint32_t length;  // A power of two, at most kMaxRingSlots.
  uint32_t slot_bytes;
};

// No longer than the way from kFirstCount to 0, so a zeroed slot is never taken for a packet.
inline constexpr uint32_t kMaxRingSlots = 32;

class RingWriter {
 public:
  explicit RingWriter(const Ring& ring) : ring_(ring), next_(&ring.at(written_)) {}

  const Ring& ring() const { return ring_; }
  uint32_t written() const { return written_; }
  bool full() const { return written_ - recycled_ == ring_.length; }

  // As of the last Recycle, which is at most a ring of packets ago.
  bool congested() const { return congested_; }

  // Only if not full.
  Slot& next() const { return *next_; }
  void Publish() {
    assert(!full());
    const uint32_t written = ++written_;
    std::exchange(next_, &ring_.at(written))->stamp.store(written, std::memory_order_release);
  }

  // Calls `recycle(count)` for each packet that the reader has finished with since the last call.
  template <class Function>
  void Recycle(const Function& recycle) {
    const uint32_t consumed = ring_.consumed->packets.load(std::memory_order_acquire);
    congested_ = ring_.consumed->congested.load(std::memory_order_relaxed);
    while (recycled_ != consumed && recycled_ != written_) recycle(recycled_++);
  }

 private:
  Ring ring_;
  uint32_t written_ = kFirstCount;
  uint32_t recycled_ = kFirstCount;
  Slot* next_;
  bool congested_ = false;
};

class RingReader {
 public:
  explicit RingReader(const Ring& ring) : ring_(ring), next_(&ring.at(read_)) {}

  const Ring& ring() const { return ring_; }

  // Null if the ring is empty.
  const Slot* Peek() const {
    return next_->stamp.load(std::memory_order_acquire) == read_ + 1 ? next_ : nullptr;
  }

  // Asks for the payload's lines along with the flag's, rather than one transfer after it. The
  // guess is that the next packet is as long as the last.
  void PrefetchPayload() const {
    const auto* slot = reinterpret_cast<const std::byte*>(next_);
    for (size_t at = kCacheLine; at < last_slot_bytes_; at += kCacheLine) {
      __builtin_prefetch(slot + at);
    }
  }

  void ExpectNextLike(size_t payload_bytes_in_slot) {
    last_slot_bytes_ = Slot::PayloadOffset(payload_bytes_in_slot) + payload_bytes_in_slot;
  }

  void SetCongested(bool congested) {
    ring_.consumed->congested.store(congested, std::memory_order_relaxed);
  }

  void Pop() {
    const uint32_t read = ++read_;
    next_ = &ring_.at(read);
    ring_.consumed->packets.store(read, std::memory_order_release);
  }

 private:
  Ring ring_;
  uint32_t read_ = kFirstCount;
  const Slot* next_;
  size_t last_slot_bytes_ = 0;
};

}  // namespace tutti::core::shm
