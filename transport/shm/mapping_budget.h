// Bounds how much of the other ranks' arenas this process has mapped. Those pages exist once, but
// count in the resident size of every rank that has touched them, and batch schedulers add that up.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "transport/shm/segment.h"

namespace tutti::core::shm {

class MappingBudget {
 public:
  explicit MappingBudget(const Segment& segment) : segment_(segment), touched_(segment.ranks()) {}

  // This rank is about to read `bytes` in the arena of `owner`.
  void Touch(int owner, const std::byte* start, size_t bytes) {
    const size_t offset = start - reinterpret_cast<const std::byte*>(&segment_.arena(owner));
    const uint64_t granules = (uint64_t{2} << (offset + bytes - (bytes != 0)) / kGranuleBytes) -
                              (uint64_t{1} << offset / kGranuleBytes);
    if ((granules & ~touched_[owner]) == 0) return;
    if (touched_bytes_ >= kBudgetBytes) UnmapAll();
    touched_bytes_ += std::popcount(granules & ~touched_[owner]) * kGranuleBytes;
    touched_[owner] |= granules;
  }

 private:
  static constexpr size_t kBudgetBytes = 40 << 20;
  static constexpr size_t kGranuleBytes = 64 << 10;  // Linux maps this much at one read fault.
  static_assert(kMaxArenaBytes / kGranuleBytes <= 64);

  void UnmapAll() {
    for (int owner = 0; owner < segment_.ranks(); ++owner) {
      if (std::exchange(touched_[owner], 0) != 0) segment_.UnmapPayloads(owner);
    }
    touched_bytes_ = 0;
  }

  const Segment& segment_;
  std::vector<uint64_t> touched_;  // By rank, a bit for each granule.
  size_t touched_bytes_ = 0;
};

}  // namespace tutti::core::shm
