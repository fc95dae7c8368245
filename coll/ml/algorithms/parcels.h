// Labelled blocks, sorted into bins: an index of where each bin starts, and then the bins.
#pragma once

#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>

#include "coll/ml/run/host_stage.h"

namespace tutti::core {

// A block's label. Its bytes follow, unless they travel directly.
struct Parcel {
  static constexpr uint32_t kDirect = ~uint32_t{0};

  size_t size() const {
    return sizeof(Parcel) +
           (bytes == kDirect ? 0
                             : (bytes + alignof(Parcel) - 1) / alignof(Parcel) * alignof(Parcel));
  }
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(this + 1); }

  int32_t sender;  // Both are positions.
  int32_t receiver;
  uint32_t bytes;
};

struct LooseParcel {
  Parcel label;
  uint32_t bin;
  Convertor block;
};

inline std::span<const std::byte> SortParcels(HostStage& stage, size_t bins,
                                              std::span<const LooseParcel> parcels) {
  const std::span ends = stage.ScratchArray<uint32_t>(bins + 1);
  std::ranges::fill(ends, 0);
  ends.front() = ends.size_bytes();
  for (const LooseParcel& parcel : parcels) ends[parcel.bin + 1] += parcel.label.size();
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const std::span sorted(stage.Scratch(ends.back()), ends.back());
  std::memcpy(sorted.data(), ends.data(), ends.size_bytes());
  for (const auto& [label, bin, block] : parcels) {
    std::byte* place = &sorted[std::exchange(ends[bin], ends[bin] + label.size())];
    // The padding is sent too.
    std::memset(place + label.size() - alignof(Parcel), 0, alignof(Parcel));
    std::memcpy(place, &label, sizeof label);
    if (label.bytes != Parcel::kDirect) block.Pack(0, {place + sizeof label, label.bytes});
  }
  return sorted;
}

inline std::span<const std::byte> BinOf(const std::byte* sorted, size_t bin) {
  const auto* starts = reinterpret_cast<const uint32_t*>(sorted);
  return {sorted + starts[bin], sorted + starts[bin + 1]};
}

// So that the misses overlap. A bin's bounds may lie in two lines, and so may a few bytes of it.
inline void PrefetchBins(std::span<const std::byte* const> posts, size_t bin) {
  for (const std::byte* sorted : posts) {
    __builtin_prefetch(sorted + bin * sizeof(uint32_t));
    __builtin_prefetch(sorted + (bin + 1) * sizeof(uint32_t));
  }
  for (const std::byte* sorted : posts) {
    const std::span parcels = BinOf(sorted, bin);
    if (parcels.empty()) continue;
    __builtin_prefetch(&parcels.front());
    __builtin_prefetch(&parcels.back());
  }
}

template <class Function>
void ForEachParcel(std::span<const std::byte> bin, const Function& function) {
  while (!bin.empty()) {
    const auto& parcel = *reinterpret_cast<const Parcel*>(bin.data());
    function(parcel);
    bin = bin.subspan(parcel.size());
  }
}

}  // namespace tutti::core
