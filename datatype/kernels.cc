// The vector forms of arithmetic.h. Highway compiles this file once for each instruction set.
#include "datatype/kernels.h"

#include "datatype/arithmetic.h"
#include "datatype/highway_targets.h"
#include "datatype/kernel_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datatype/kernels.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::core::arithmetic::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

struct Target {
  template <class Op, class T>
  static Kernel For() {
    return ScalarKernel<Op, T>;
  }
};

#else

namespace hn = hwy::HWY_NAMESPACE;

// As many packed elements as fill one vector, at any alignment.
template <class T>
struct Lanes {
  static constexpr hn::ScalableTag<T> kLanes{};
  static constexpr hn::ScalableTag<uint8_t> kRaw{};
  static constexpr size_t kBytes = hn::MaxLanes(kRaw);

  static HWY_INLINE auto Load(const std::byte* from) {
    return hn::BitCast(kLanes, hn::LoadU(kRaw, reinterpret_cast<const uint8_t*>(from)));
  }
  static HWY_INLINE void Store(hn::Vec<hn::ScalableTag<T>> values, std::byte* to) {
    hn::StoreU(hn::BitCast(kRaw, values), kRaw, reinterpret_cast<uint8_t*>(to));
  }
};

// Half a vector of 16-bit numbers widens to a whole one of floats.
template <Half T>
struct Lanes<T> {
  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr hn::ScalableTag<uint32_t> kWide{};
  static constexpr hn::ScalableTag<int32_t> kSigned{};
  static constexpr hn::ScalableTag<hwy::float16_t, -1> kFloat16s{};
  static constexpr hn::ScalableTag<uint16_t, -1> kNarrow{};
  static constexpr hn::ScalableTag<uint8_t, -1> kRaw{};
  static constexpr size_t kBytes = hn::MaxLanes(kRaw);
  using Floats = hn::Vec<hn::ScalableTag<float>>;

  static HWY_INLINE Floats Load(const std::byte* from) {
    const auto raw = hn::LoadU(kRaw, reinterpret_cast<const uint8_t*>(from));
    if constexpr (std::same_as<T, Float16>) {
      return hn::PromoteTo(kFloats, hn::BitCast(kFloat16s, raw));
    } else {
      const auto wide = hn::PromoteTo(kWide, hn::BitCast(kNarrow, raw));
      return hn::BitCast(kFloats, hn::ShiftLeft<16>(wide));
    }
  }

  static HWY_INLINE void Store(Floats values, std::byte* to) {
    hn::StoreU(hn::BitCast(kRaw, Narrow(values)), kRaw, reinterpret_cast<uint8_t*>(to));
  }

  static HWY_INLINE auto Narrow(Floats values) {
    if constexpr (std::same_as<T, Float16>) {
      return hn::DemoteTo(kFloat16s, values);
    } else {  // Highway's own conversion truncates.
      const auto bits = hn::BitCast(kWide, values);
      const auto upper = hn::ShiftRight<16>(bits);
      const auto odd = hn::And(upper, hn::Set(kWide, 1));
      const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(kWide, 0x7fff)), odd));
      const auto narrow = hn::IfThenElse(hn::RebindMask(kWide, hn::IsNaN(values)),
                                         hn::Or(upper, hn::Set(kWide, T::kQuiet)), rounded);
      return hn::DemoteTo(kNarrow, hn::BitCast(kSigned, narrow));
    }
  }
};

template <class V>
HWY_INLINE V UnlessLeftIsNan(V left, V right) {
  if constexpr (std::floating_point<hn::TFromV<V>>) {
    return hn::IfThenElse(hn::IsNaN(left), left, right);
  } else {
    return right;
  }
}

// In assembly the operands cannot be swapped, so the commonest operation needs no test for NaN.
// With half the instructions, the processor gets further ahead of its cache misses.
template <class V>
HWY_INLINE V Combine(Sum, V left, V right) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (std::same_as<hn::TFromV<V>, float>) {
    asm("vaddps %2, %1, %0" : "=v"(left.raw) : "v"(left.raw), "v"(right.raw));
    return left;
  } else if constexpr (std::same_as<hn::TFromV<V>, double>) {
    asm("vaddpd %2, %1, %0" : "=v"(left.raw) : "v"(left.raw), "v"(right.raw));
    return left;
  }
#endif
  return hn::Add(left, UnlessLeftIsNan(left, right));
}

template <class V>
HWY_INLINE V Combine(Product, V left, V right) {
  return hn::Mul(left, UnlessLeftIsNan(left, right));
}

// The min and max instructions treat NaN and -0 differently from one CPU to the next.
template <class V>
HWY_INLINE V Combine(Min, V left, V right) {
  return hn::IfThenElse(hn::Lt(right, left), right, left);
}

template <class V>
HWY_INLINE V Combine(Max, V left, V right) {
  return hn::IfThenElse(hn::Lt(left, right), right, left);
}

template <class V>
HWY_INLINE V Combine(BitAnd, V left, V right) {
  return hn::And(left, right);
}

template <class V>
HWY_INLINE V Combine(BitOr, V left, V right) {
  return hn::Or(left, right);
}

template <class V>
HWY_INLINE V Combine(BitXor, V left, V right) {
  return hn::Xor(left, right);
}

template <class Bits, class V>
HWY_INLINE V Combine(Logical<Bits>, V left, V right) {
  const V one = hn::Set(hn::DFromV<V>(), 1);
  return Combine(Bits(), hn::Min(left, one), hn::Min(right, one));
}

template <class Op, class T>
void VectorKernel(KernelOperands operands, std::byte* out, size_t bytes) {
  using Vector = Lanes<T>;
  constexpr size_t kStep = Vector::kBytes;
  if (bytes < kStep) return ScalarKernel<Op, T>(operands, out, bytes);
  const std::byte* first = operands.front();
  const KernelOperands others = operands.subspan(1);
  const auto combined = [=](size_t at) HWY_ATTR {
    auto values = Vector::Load(first + at);
    for (const std::byte* other : others) values = Combine(Op(), values, Vector::Load(other + at));
    return values;
  };
  // The ends overlap the rest, so they are read before `out` changes and written after.
  const auto head = combined(0);
  const auto tail = combined(bytes - kStep);
  // A store that straddles two lines is slow.
  const size_t misfit = -reinterpret_cast<uintptr_t>(out) % kStep;
  size_t at = misfit != 0 && misfit % sizeof(T) == 0 ? misfit : kStep;
  // Two halves at once, so that the processor prefetches more streams of a distant core's lines.
  const size_t half = (bytes - at) / (4 * kStep) * (2 * kStep);
  for (const size_t end = at + half; at < end; at += 2 * kStep) {
    auto a = Vector::Load(first + at);
    auto b = Vector::Load(first + at + kStep);
    auto c = Vector::Load(first + at + half);
    auto d = Vector::Load(first + at + half + kStep);
    for (const std::byte* other : others) {
      a = Combine(Op(), a, Vector::Load(other + at));
      b = Combine(Op(), b, Vector::Load(other + at + kStep));
      c = Combine(Op(), c, Vector::Load(other + at + half));
      d = Combine(Op(), d, Vector::Load(other + at + half + kStep));
    }
    Vector::Store(a, out + at);
    Vector::Store(b, out + at + kStep);
    Vector::Store(c, out + at + half);
    Vector::Store(d, out + at + half + kStep);
  }
  for (at += half; at + kStep < bytes; at += kStep) Vector::Store(combined(at), out + at);
  Vector::Store(head, out);
  Vector::Store(tail, out + bytes - kStep);
}

// Below AVX2, Highway may convert in software, which gives other bits than the processor would.
constexpr bool kEmulatesFloat16 = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2;

struct Target {
  template <class Op, class T>
  static Kernel For() {
    if constexpr (std::same_as<Op, Product> && sizeof(T) == 1) {
      return ScalarKernel<Op, T>;  // Highway does not multiply bytes.
    } else if constexpr (std::same_as<T, Float16> && kEmulatesFloat16) {
      return ScalarKernel<Op, T>;
    } else {
      return VectorKernel<Op, T>;
    }
  }
};

#endif

Kernel Find(Operator kind, Element element) { return KernelTable<Target>::Find(kind, element); }

}  // namespace tutti::core::arithmetic::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti::core {
namespace arithmetic {

HWY_EXPORT(Find);

Kernel Dispatch(Operator kind, Element element) {
  return HWY_DYNAMIC_DISPATCH(Find)(kind, element);
}

}  // namespace arithmetic

Kernel FindKernel(Operator kind, Element element) { return arithmetic::Dispatch(kind, element); }

}  // namespace tutti::core
#endif
