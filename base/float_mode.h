// A thread's floating-point control registers. <fenv.h> has no flush-to-zero, and takes several
// times as long to read them.
#pragma once

#include <cstdint>

namespace tutti::core {

class FloatMode {
 public:
  static FloatMode Current() {
    uint64_t bits = 0;
#if defined(__x86_64__)
    uint16_t x87 = 0;
    asm volatile("fnstcw %0" : "=m"(x87));
    bits = uint64_t{x87} << 32 | (__builtin_ia32_stmxcsr() & ~kSseFlags);
#elif defined(__aarch64__)
    asm volatile("mrs %0, fpcr" : "=r"(bits));
#endif
    return FloatMode(bits);
  }

  // Keeps the flags that have been raised.
  void Install() const {
#if defined(__x86_64__)
    const auto x87 = static_cast<uint16_t>(bits_ >> 32);
    asm volatile("fldcw %0" : : "m"(x87) : "memory");
    __builtin_ia32_ldmxcsr(static_cast<uint32_t>(bits_) | (__builtin_ia32_stmxcsr() & kSseFlags));
#elif defined(__aarch64__)
    asm volatile("msr fpcr, %0" : : "r"(bits_) : "memory");
#endif
  }

  // Rounds and flushes like this mode, and traps like `other`.
  FloatMode WithTrapsOf(FloatMode other) const {
    return FloatMode((bits_ & ~kTrapBits) | (other.bits_ & kTrapBits));
  }
  FloatMode WithoutTraps() const { return WithTrapsOf(FloatMode(kNoTraps)); }

  bool operator==(const FloatMode&) const = default;

 private:
#if defined(__x86_64__)
  static constexpr uint32_t kSseFlags = 0x3f;
  static constexpr uint64_t kTrapBits = uint64_t{0x3f} << 32 | 0x1f80;
  static constexpr uint64_t kNoTraps = kTrapBits;
#else
  static constexpr uint64_t kTrapBits = 0x9f00;
  static constexpr uint64_t kNoTraps = 0;
#endif

  explicit FloatMode(uint64_t bits) : bits_(bits) {}

  uint64_t bits_;
};

// Changes this thread's mode until the end of the scope.
class ScopedFloatMode {
 public:
  // For libraries that divide by zero on purpose, as UCX and hwloc do.
  static ScopedFloatMode NoTraps() {
    const FloatMode current = FloatMode::Current();
    return {current, current.WithoutTraps()};
  }
  static ScopedFloatMode RoundingAs(FloatMode mode) {
    const FloatMode current = FloatMode::Current();
    return {current, mode.WithTrapsOf(current)};
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (changed_) before_.Install();
  }

 private:
  ScopedFloatMode(FloatMode before, FloatMode wanted)
      : before_(before), changed_(before != wanted) {
    if (changed_) wanted.Install();
  }

  FloatMode before_;
  bool changed_;
};

}  // namespace tutti::core
