// The program's large malloc blocks, in the shared heap.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "mpi/heap/fork_copy.h"
#include "mpi/heap/interface.h"
#include "transport/shm/shared_heap.h"

namespace tutti::core::mpi {

// Adds what programs expect of malloc: a block that was just freed comes back without page faults,
// a growing block seldom moves, and a forked child has copies of its own.
//
// Nothing calls malloc or the heap with the mutex held. Both may come back here, and BeforeFork
// takes the mutex when another allocator's fork handler has already taken that allocator's locks.
class HeapBlocks final : public LargeBlocks {
 public:
  explicit HeapBlocks(std::shared_ptr<SharedHeap> heap);

  // From now on malloc takes its large blocks from `heap`. Otherwise it says why not.
  static absl::Status ServeMalloc(std::shared_ptr<SharedHeap> heap);

  bool Owns(const void* address) const override { return heap_->Owns(address); }
  void* Allocate(size_t bytes, size_t alignment) override;
  void* AllocateZeroed(size_t bytes) override;
  size_t SizeOf(const void* block) override;
  bool ResizeInPlace(void* block, size_t bytes) override;
  bool Free(void* block) override;

  void BeforeFork() override;
  void AfterForkInParent() override;
  void AfterForkInChild() override;

 private:
  struct Extent {
    size_t used;
    size_t capacity;

    bool Suits(size_t bytes) const { return bytes <= capacity && bytes > capacity / 2; }
  };
  using Blocks = std::map<std::byte*, Extent, std::less<>>;
  using Block = Blocks::node_type;  // Moves in and out of the map without allocating.

  void* Reuse(size_t bytes, size_t alignment);
  void* AllocateFresh(size_t bytes, size_t alignment);
  Block TakeSpare(size_t index);
  void Release(Block block);

  const std::shared_ptr<SharedHeap> heap_;
  std::atomic_flag warned_;
  bool in_child_ = false;  // Then the blocks are private copies, and the heap is the parent's.
  std::mutex mutex_;
  Blocks live_;
  std::vector<Block> spares_;  // Freed, but still in memory. The oldest comes first.
  size_t spare_bytes_ = 0;
  ForkCopy fork_copy_;
};

}  // namespace tutti::core::mpi
