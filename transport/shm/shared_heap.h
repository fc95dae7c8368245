// User memory that the other ranks of the host can read and write, so that nothing is staged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "base/file_descriptor.h"

namespace tutti::core {

// One sparse file holds a region for each rank of the host, and every rank maps them all. It may
// outlive the engine, and is safe to call from any thread without a Visit.
class SharedHeap {
 public:
  // The size to give the file. Nothing is allocated until it is used.
  static size_t FileBytes(int local_ranks);

  // Null where the address space does not allow it.
  static std::shared_ptr<SharedHeap> Map(FileDescriptor file, int local_rank, int local_ranks);

  SharedHeap(FileDescriptor file, std::span<std::byte> all, std::span<std::byte> mine);
  ~SharedHeap();

  // Whole pages. Null when the region is full; then use private memory, which works as well.
  void* Allocate(size_t bytes, size_t alignment);
  void Free(void* block);
  size_t SizeOf(const void* block) const;

  // Whether Allocate, in this process, may have returned the address.
  bool Owns(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(mine_.data()) <
           mine_.size();
  }

  // Ranks name a place in the heap by its offset in this span.
  std::span<std::byte> all() const { return all_; }

 private:
  FileDescriptor file_;
  std::span<std::byte> all_;
  std::span<std::byte> mine_;
  mutable std::mutex mutex_;
  std::map<std::byte*, size_t> free_;  // Runs by address; no two touch.
  std::map<const void*, size_t> allocated_;
};

}  // namespace tutti::core
