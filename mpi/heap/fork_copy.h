// A private copy of shared memory, which a forked child puts in the place of the original.
#pragma once

#include <cstddef>
#include <span>

namespace tutti::core::mpi {

// For fork handlers: it neither allocates nor locks.
class ForkCopy {
 public:
  // `original` is whole pages. Its copy holds zeros, but for the parts that are added.
  void Begin(std::span<std::byte> original);
  // `part` starts on a page.
  void Add(std::span<std::byte> part);

  // Either ends the snapshot, and does nothing if none has begun. False if memory ran out.
  void Discard();
  bool ReplaceOriginal();

 private:
  std::span<std::byte> original_;
  std::byte* copy_ = nullptr;
  bool absent_pages_are_holes_ = false;
};

}  // namespace tutti::core::mpi
