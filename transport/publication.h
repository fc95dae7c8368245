// One writer and many readers. A rank writes a piece once into its publication area, which the
// other ranks of its host have mapped. A message that lies there is sent as a reference, and its
// receiver reads it in place. The space is reused once every receiver has released it.
//
// One area serves all communicators and calls, and nothing waits for it: when it is full, the
// caller uses private memory and ordinary messages.
//
// Ordering, on any architecture. The owner's writes come before the release store that puts the
// reference in a ring, and a reader acquires that before it reads (shm/ring.h). A reader adds one
// to the block's count with release order after its last read. Those additions form one release
// sequence, so the owner's acquire load of the final count puts all reads before its next write.
// Counts only grow, and the owner never writes one. tests/models/publication.pml checks this.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/processor.h"

namespace tutti::core {

// How many references to the block that starts at one page have been released.
struct alignas(kCacheLine) ReleaseCount {
  void Add() { value.fetch_add(1, std::memory_order_release); }

  std::atomic<uint32_t> value = 0;
};

// The owner's view of its area. A block goes by the number of its first page.
class PublicationArea {
 public:
  static constexpr size_t kPageBytes = 4096;

  // `counts` has an entry for each page.
  PublicationArea(std::span<std::byte> memory, std::span<const ReleaseCount> counts)
      : memory_(memory), counts_(counts), references_(counts.size()) {}

  // Null if there is no room.
  std::byte* Allocate(size_t bytes);
  // The owner will send no more from this block.
  void Retire(const std::byte* start);

  bool Contains(const std::byte* address) const { return OffsetOf(address) < memory_.size(); }
  size_t OffsetOf(const std::byte* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory_.data());
  }

  // Counts one more reader of the block that holds `address`, and returns that block.
  uint16_t AddReference(const std::byte* address);
  bool IsReleased(uint16_t block) const {
    return counts_[block].value.load(std::memory_order_acquire) == references_[block];
  }

  // From then on senders should wait for their readers, so that the area does not run out.
  bool nearly_full() const { return pages_in_use_ * kPageBytes > memory_.size() / 4 * 3; }

 private:
  struct Block {
    uint16_t first_page;
    uint16_t pages;
    bool retired = false;
  };

  bool Commit(size_t pages);
  Block& BlockAt(const std::byte* address);

  std::span<std::byte> memory_;
  std::span<const ReleaseCount> counts_;
  std::vector<uint32_t> references_;  // All that were ever sent, by block.
  std::vector<Block> blocks_;         // In use, by rising address.
  size_t pages_in_use_ = 0;
  size_t pages_committed_ = 0;
};

// Owns a block of an area. Bytes that have been sent from it must not change.
class Publication {
 public:
  Publication() = default;
  Publication(PublicationArea& area, size_t bytes) : area_(&area), data_(area.Allocate(bytes)) {}
  Publication(Publication&& other) noexcept
      : area_(other.area_), data_(std::exchange(other.data_, nullptr)) {}
  Publication& operator=(Publication&& other) noexcept {
    std::swap(area_, other.area_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~Publication() {
    if (data_ != nullptr) area_->Retire(data_);
  }

  std::byte* data() const { return data_; }  // Null if there was no room.

 private:
  PublicationArea* area_ = nullptr;
  std::byte* data_ = nullptr;
};

}  // namespace tutti::core
