// Moves a block of the shared heap to huge pages, once it keeps being sent or received. Those spare
// the program as well as the library a walk of the page tables for every 4 KiB.
//
// Only stretches that are wholly in memory are moved, so a sparse block stays sparse. The work goes
// in step with the bytes transferred, so no call is held up out of proportion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tutti::core {

inline constexpr size_t kHugePageBytes = 2 << 20;

class HugePages {
 public:
  explicit HugePages(std::span<std::byte> block);

  // So much of the block has been transferred.
  void NoteTransfer(size_t bytes);

 private:
  void TryNext();

  std::byte* first_;
  size_t count_;
  ptrdiff_t credit_;                 // In bytes.
  std::vector<uint8_t> tries_left_;  // For each huge page; empty until the first is due.
  size_t next_ = 0;
};

}  // namespace tutti::core
