// Highway compiles this file once for each instruction set.
#include "datatype/copy.h"

#include <cstdint>

#include "base/processor.h"
#include "datatype/highway_targets.h"
#include "datatype/string_copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datatype/copy.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::core::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <bool kStreaming>
HWY_INLINE void CopyLine(std::byte* to, const std::byte* from) {
  constexpr hn::CappedTag<uint8_t, kCacheLine> kVector;
  HWY_UNROLL(4)
  for (size_t at = 0; at < kCacheLine; at += hn::Lanes(kVector)) {
    const auto vector = hn::LoadU(kVector, reinterpret_cast<const uint8_t*>(from + at));
    if constexpr (kStreaming) {
      hn::Stream(vector, kVector, reinterpret_cast<uint8_t*>(to + at));
    } else {
      hn::Store(vector, kVector, reinterpret_cast<uint8_t*>(to + at));
    }
  }
}

template <bool kStreaming>
HWY_INLINE void CopyLines(std::byte* to, const std::byte* from, size_t bytes) {
  size_t at = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
  if (at != 0) std::memcpy(to, from, kCacheLine);
  // Two halves at once: the processor then prefetches two streams, which hides more of a distant
  // core's latency than prefetch instructions do. Streaming stores do best in one run.
  if constexpr (!kStreaming) {
    const size_t half = (bytes - at) / (2 * kCacheLine) * kCacheLine;
    for (const size_t middle = at + half; at < middle; at += kCacheLine) {
      CopyLine<kStreaming>(to + at, from + at);
      CopyLine<kStreaming>(to + at + half, from + at + half);
    }
    at += half;
  }
  for (; at + kCacheLine <= bytes; at += kCacheLine) CopyLine<kStreaming>(to + at, from + at);
  if (at != bytes) std::memcpy(to + at, from + at, bytes - at);
}

void Copy(std::byte* to, const std::byte* from, size_t bytes) {
  if constexpr (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) {
    std::memcpy(to, from, bytes);
  } else {
    CopyLines<false>(to, from, bytes);
  }
}

void CopyPastCaches(std::byte* to, const std::byte* from, size_t bytes) {
  if constexpr (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) {
    std::memcpy(to, from, bytes);
  } else {
    CopyLines<true>(to, from, bytes);
    hwy::FlushStream();
  }
}

}  // namespace tutti::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti::core {

HWY_EXPORT(Copy);
HWY_EXPORT(CopyPastCaches);

void CopyBulk(std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kLeastStringBytes = 8 << 10;  // The instruction is slow to start.
  if (bytes >= kLeastUncachedBytes) return StreamBulk(to, from, bytes);
  if (bytes >= kLeastStringBytes && StringCopyIsFastest()) return StringCopy(to, from, bytes);
  HWY_DYNAMIC_DISPATCH(Copy)(to, from, bytes);
}

void StreamBulk(std::byte* to, const std::byte* from, size_t bytes) {
  HWY_DYNAMIC_DISPATCH(CopyPastCaches)(to, from, bytes);
}

}  // namespace tutti::core
#endif
