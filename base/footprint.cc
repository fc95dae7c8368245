#include "base/footprint.h"

#include "base/processor.h"

namespace tutti::core {

// The linker defines these.
[[gnu::visibility("hidden")]] extern const std::byte kWarmCode[] asm("__start_tutti_kept_warm");
[[gnu::visibility("hidden")]] extern const std::byte kWarmCodeEnd[] asm("__stop_tutti_kept_warm");

void Footprint::AddRange(const void* start, size_t bytes) {
  if (start == nullptr || bytes == 0 || count_ == kMostRanges || bytes > kMostBytes - bytes_)
    return;
  ranges_[count_++] = {static_cast<const std::byte*>(start), bytes};
  bytes_ += bytes;
}

// Marked itself, so that every program has the section.
[[TUTTI_KEPT_WARM]] void Footprint::AddCodeKeptWarm() {
  AddRange(kWarmCode, kWarmCodeEnd - kWarmCode);
}

void Footprint::Fetch() const {
  for (const std::span<const std::byte> range : ranges()) {
    for (size_t at = 0; at < range.size(); at += kCacheLine) PrefetchForReading(&range[at]);
    PrefetchForReading(&range.back());
  }
}

}  // namespace tutti::core
