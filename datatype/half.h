// The 16-bit floating-point formats. Narrowing rounds to the nearest, ties to even, and quiets
// NaNs.
#pragma once

#include <bit>
#include <cstdint>

namespace tutti::core {

// Drops the low `places` bits.
constexpr uint32_t ShiftRightToEven(uint32_t bits, uint32_t places) {
  return (bits + (1U << (places - 1)) - 1 + ((bits >> places) & 1)) >> places;
}

// IEEE binary16: 5 bits of exponent, 10 of fraction.
struct Float16 {
  static constexpr uint32_t kInfinity = 0x7c00;
  static constexpr uint32_t kQuiet = 0x200;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  static Float16 Narrow(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    return {static_cast<uint16_t>(((wide >> 16) & 0x8000) | NarrowMagnitude(wide & 0x7fffffff))};
  }

  float Widen() const {
    const uint32_t sign = (bits & 0x8000U) << 16;
    return std::bit_cast<float>(sign | WidenMagnitude(bits & 0x7fffU));
  }

  uint16_t bits;

 private:
  static uint32_t NarrowMagnitude(uint32_t wide) {
    const uint32_t exponent = wide >> 23;
    if (wide > 0x7f800000) return kInfinity | kQuiet | ((wide >> 13) & 0x3ff);
    if (exponent >= 127 + 16) return kInfinity;
    if (exponent >= 127 - 14) return ShiftRightToEven(wide - kRebias, 13);
    if (exponent < 127 - 25) return 0;
    return ShiftRightToEven((wide & 0x7fffff) | 0x800000, 126 - exponent);  // Subnormal.
  }

  static uint32_t WidenMagnitude(uint32_t narrow) {
    if (narrow >= kInfinity) return 0x7f800000 | (narrow << 13);
    if (narrow >= 0x400) return (narrow << 13) + kRebias;
    return std::bit_cast<uint32_t>(static_cast<float>(narrow) * 0x1p-24F);  // Subnormal.
  }
};

// The upper half of a float.
struct Bfloat16 {
  static constexpr uint32_t kQuiet = 0x40;

  static Bfloat16 Narrow(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    return {static_cast<uint16_t>(is_nan ? (wide >> 16) | kQuiet : ShiftRightToEven(wide, 16))};
  }

  float Widen() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

}  // namespace tutti::core
