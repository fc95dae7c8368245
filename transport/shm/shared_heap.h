// User memory that the other ranks of the host can read and write, so that nothing is staged.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "base/file_descriptor.h"

namespace tutti::core {

// One sparse file holds a region for each rank of the host. A rank maps only as much of a region as
// has been used, because mlockall and `ulimit -v` count every mapping. The heap may outlive the
// engine.
class SharedHeap {
 public:
  // The size to give the file.
  static size_t FileBytes(int local_ranks);

  SharedHeap(FileDescriptor file, int local_rank, int local_ranks);
  ~SharedHeap();

  // These five are safe on any thread, without the engine's lock.

  // Whole pages. Null when there is no room; then use private memory, which works as well.
  void* Allocate(size_t bytes, size_t alignment);
  // Makes a block longer where it lies, if what follows it is free.
  bool Extend(void* block, size_t bytes);
  void Free(void* block);
  size_t SizeOf(const void* block) const;
  // Whether Allocate, in this process, may have returned the address.
  bool Owns(const void* address) const {
    const size_t mapped = mapped_bytes_.load(std::memory_order_acquire);
    return mapped != 0 && OffsetOf(address) < mapped;
  }

  // Whole pages of a block. They read as zeros afterwards, and take no memory.
  static void ReturnPages(void* start, size_t bytes);

  // Ranks name a place in the heap by its owner and its offset.
  size_t OffsetOf(const void* own_address) const {
    return reinterpret_cast<uintptr_t>(own_address) - reinterpret_cast<uintptr_t>(base_);
  }
  // Maps a part of a peer's region. It may move the parts from earlier calls. Null on failure.
  std::byte* View(int local_peer, size_t offset, size_t bytes);

  size_t region_bytes() const { return region_bytes_; }

 private:
  std::byte* TakeFreeRun(size_t bytes, size_t alignment);
  std::span<std::byte> JoinNeighbours(std::span<std::byte> run);
  void AddFreeRun(std::span<std::byte> run);
  void InsertRun(std::byte* start, size_t length);
  size_t EraseRun(std::byte* start);
  bool Grow(size_t bytes);

  const FileDescriptor file_;
  const size_t region_bytes_;
  const int local_rank_;
  std::vector<std::span<std::byte>> views_;  // By local rank.

  std::byte* base_ = nullptr;  // Set before mapped_bytes_ first grows.
  std::atomic<size_t> mapped_bytes_ = 0;
  mutable std::mutex mutex_;
  std::map<std::byte*, size_t> free_;  // Runs by address; no two touch.
  std::set<std::pair<size_t, std::byte*>> free_by_length_;
  std::map<const void*, size_t> allocated_;
};

}  // namespace tutti::core
