// Raw memory in powers of two, kept for reuse: coroutine frames, scratch, unexpected messages.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "base/processor.h"

namespace tutti::core {

class BlockPool {
 public:
  BlockPool() = default;
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  // The block is aligned to a cache line.
  std::byte* Take(size_t bytes) {
    const size_t size_class = SizeClass(bytes);
    IdleBlock* block = idle_[size_class];
    if (block == nullptr) [[unlikely]] {
      return Allocate(size_class);
    }
    idle_[size_class] = block->next;
    if (size_class >= kFirstLargeClass) idle_large_bytes_ -= size_t{1} << size_class;
#ifdef __SANITIZE_ADDRESS__
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
#endif
    return reinterpret_cast<std::byte*>(block);
  }

  void Return(std::byte* block, size_t bytes) {
    const size_t size_class = SizeClass(bytes);
    if (size_class >= kFirstLargeClass) [[unlikely]] {
      if (idle_large_bytes_ + (size_t{1} << size_class) > kMaxIdleLargeBytes) return Release(block);
      idle_large_bytes_ += size_t{1} << size_class;
    }
    idle_[size_class] = new (block) IdleBlock{idle_[size_class]};
#ifdef __SANITIZE_ADDRESS__
    ASAN_POISON_MEMORY_REGION(block + sizeof(IdleBlock),
                              (size_t{1} << size_class) - sizeof(IdleBlock));
#endif
  }

  // Gives back the large idle blocks, after a call that is not likely to come again.
  void Trim();

 private:
  struct IdleBlock {
    IdleBlock* next;
  };

  // Further blocks of 8 KiB and more go back to the system: a burst must not hold them for good.
  static constexpr size_t kFirstLargeClass = 13;
  static constexpr size_t kMaxIdleLargeBytes = 8 << 20;

  static size_t SizeClass(size_t bytes) {
    return std::bit_width((bytes - (bytes != 0)) | (kCacheLine - 1));
  }
  static std::byte* Allocate(size_t size_class);
  static void Release(void* block);

  std::array<IdleBlock*, 65> idle_{};
  size_t idle_large_bytes_ = 0;
};

// Owns one block of a pool.
class PooledBytes {
 public:
  PooledBytes() = default;
  PooledBytes(BlockPool& pool, size_t size) : pool_(&pool), data_(pool.Take(size)), size_(size) {}
  PooledBytes(PooledBytes&& other) noexcept
      : pool_(other.pool_), data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  PooledBytes& operator=(PooledBytes&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~PooledBytes() {
    if (data_ != nullptr) pool_->Return(data_, size_);
  }

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  void Leak() { data_ = nullptr; }  // For a block that someone else may use for ever.

 private:
  BlockPool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tutti::core
