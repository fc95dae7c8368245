// Highway compiles this file once for each instruction set.
#include "datatype/copy_loops.h"

#include <cstdint>
#include <cstring>

#include "base/processor.h"
#include "datatype/copy.h"
#include "datatype/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datatype/copy_loops.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::core::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<uint8_t, kCacheLine> kVector;

HWY_INLINE auto LoadVector(const std::byte* from) {
  return hn::LoadU(kVector, reinterpret_cast<const uint8_t*>(from));
}

template <bool kStreaming, class Vector>
HWY_INLINE void StoreVector(Vector vector, std::byte* to) {
  if constexpr (kStreaming) {
    hn::Stream(vector, kVector, reinterpret_cast<uint8_t*>(to));
  } else {
    hn::Store(vector, kVector, reinterpret_cast<uint8_t*>(to));
  }
}

// Returns how many bytes come before the first whole line of `to`.
HWY_INLINE size_t CopyHead(std::byte* to, const std::byte* from) {
  const size_t bytes = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
  if (bytes != 0) std::memcpy(to, from, bytes);
  return bytes;
}

template <bool kStreaming>
HWY_INLINE void CopyRest(std::byte* to, const std::byte* from, size_t at, size_t bytes) {
  for (; at + kCacheLine <= bytes; at += kCacheLine) {
    HWY_UNROLL(4)
    for (size_t i = at; i < at + kCacheLine; i += hn::Lanes(kVector)) {
      StoreVector<kStreaming>(LoadVector(from + i), to + i);
    }
  }
  if (at != bytes) std::memcpy(to + at, from + at, bytes - at);
}

constexpr bool kHasVectors = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

void Copy(std::byte* to, const std::byte* from, size_t bytes) {
  if constexpr (kHasVectors) {
    CopyRest<false>(to, from, CopyHead(to, from), bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

void CopyPastCaches(std::byte* to, const std::byte* from, size_t bytes) {
  if (kHasVectors && bytes >= 2 * kCacheLine) {
    CopyRest<kHasVectors>(to, from, CopyHead(to, from), bytes);
  } else if (bytes != 0) {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace tutti::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti::core {

HWY_EXPORT(Copy);
HWY_EXPORT(CopyPastCaches);

void CopyByLoop(std::byte* to, const std::byte* from, size_t bytes) {
  HWY_DYNAMIC_DISPATCH(Copy)(to, from, bytes);
}

void FlushStreams() { hwy::FlushStream(); }

void StreamBytes(std::byte* to, const std::byte* from, size_t bytes) {
  HWY_DYNAMIC_DISPATCH(CopyPastCaches)(to, from, bytes);
}

}  // namespace tutti::core
#endif
