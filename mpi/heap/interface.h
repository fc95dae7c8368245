// What the library that stands in front of malloc asks of the adapter.
#pragma once

#include <cstddef>

namespace tutti::core::mpi {

// The heap deals in whole pages, so the many small blocks of a program would waste memory and time.
inline constexpr size_t kSmallestSharedBlock = 32 << 10;

// Any thread may call these at any time.
class LargeBlocks {
 public:
  // Whether the address lies where this process's shared blocks do.
  virtual bool Owns(const void* address) const = 0;

  // Null when there is no room; then use private memory, which works as well.
  virtual void* Allocate(size_t bytes, size_t alignment) = 0;
  virtual void* AllocateZeroed(size_t bytes) = 0;

  // Zero for an address that is no live block.
  virtual size_t SizeOf(const void* block) = 0;
  // These two return false for such an address. So does the first for a block that has to move.
  virtual bool ResizeInPlace(void* block, size_t bytes) = 0;
  virtual bool Free(void* block) = 0;

  virtual void BeforeFork() = 0;
  virtual void AfterForkInParent() = 0;
  virtual void AfterForkInChild() = 0;

 protected:
  ~LargeBlocks() = default;
};

// From this call on, malloc takes its large blocks there.
using DivertMallocFunction = void(LargeBlocks& blocks);
inline constexpr char kDivertMallocSymbol[] = "tutti_divert_malloc";

}  // namespace tutti::core::mpi
