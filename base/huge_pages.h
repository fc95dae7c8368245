// Moves memory that keeps being sent or received to huge pages. Those spare the program as well as
// the library a walk of the page tables for every 4 KiB, and the kernel's copy most of its pinning.
//
// The kernel keeps every address and byte as it was, and refuses memory that a device has pinned.
// So a stretch that has been freed meanwhile, or holds other data too, comes to no harm.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tutti::core {

inline constexpr size_t kHugePageBytes = 2 << 20;

class HugePages {
 public:
  void NoteUse(std::span<const std::byte> memory);

  // Takes about as long as a few uses of what it moves. Call it when no peer is copying that.
  void MoveWhatIsDue();

 private:
  // Both go by a stretch's address over kHugePageBytes.
  absl::flat_hash_map<uintptr_t, size_t> bytes_used_;
  std::vector<uintptr_t> due_;
};

}  // namespace tutti::core
