// Facts about the processor, and hints to it. None changes what a program computes.
#pragma once

#include <cstddef>

namespace tutti::core {

inline constexpr size_t kCacheLine = 64;
// Processors fetch lines in pairs.
inline constexpr size_t kNoFalseSharing = 2 * kCacheLine;

// Between two polls. Polling flat out keeps pulling the line away from the core that is writing it.
inline void RelaxProcessor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Takes the line from other cores now, so that a later store need not wait for it.
inline void PrefetchForWriting(const void* address) {
#if defined(__x86_64__)
  // The builtin gives this only with a compiler flag, though every x86-64 processor accepts it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace tutti::core
