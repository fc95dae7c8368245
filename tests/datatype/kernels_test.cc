// Every kernel, on every instruction set of this CPU, against plain C++.
#include "datatype/kernels.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "base/processor.h"
#include "datatype/half.h"

namespace tutti::core {
namespace {

using Bytes = std::vector<std::byte>;
using enum Element;
using enum Operator;

constexpr size_t kElements = 587;  // Many vectors, and a tail.

template <class T>
void Append(Bytes& bytes, T value) {
  const size_t at = bytes.size();
  const bool is_x87 = std::is_floating_point_v<T> && std::numeric_limits<T>::digits == 64;
  bytes.resize(at + sizeof(T));
  std::memcpy(&bytes[at], &value, is_x87 ? 10 : sizeof(T));
}

template <class T>
void Append(Bytes& bytes, std::complex<T> value) {
  Append(bytes, value.real());
  Append(bytes, value.imag());
}

template <class Value, class Index>
void Append(Bytes& bytes, std::pair<Value, Index> pair) {
  Append(bytes, pair.first);
  Append(bytes, pair.second);
}

// The output is each input in turn, then a third buffer. All start `offset` bytes into a line.
void CheckKernel(Kernel kernel, const Bytes& left, const Bytes& right, const Bytes& expected,
                 size_t bytes, size_t offset) {
  for (size_t output = 0; output < 3; ++output) {
    std::array<Bytes, 3> buffers;
    std::array<std::byte*, 3> starts{};
    for (size_t i = 0; i < buffers.size(); ++i) {
      buffers[i].assign(bytes + 2 * kCacheLine, std::byte{0xee});
      std::byte* base = buffers[i].data();
      starts[i] = base + (offset - reinterpret_cast<uintptr_t>(base)) % kCacheLine;
    }
    std::copy_n(left.begin(), bytes, starts[0]);
    std::copy_n(right.begin(), bytes, starts[1]);
    Bytes wanted = buffers[output];
    std::copy_n(expected.begin(), bytes, &wanted[starts[output] - buffers[output].data()]);
    kernel({{starts[0], starts[1]}}, starts[output], bytes);
    ASSERT_TRUE(buffers[output] == wanted)
        << bytes << " bytes at offset " << offset << " into buffer " << output;
  }
}

void CheckOnEveryTarget(Operator kind, Element element, const Bytes& left, const Bytes& right,
                        const Bytes& expected) {
  const size_t unit = Datatype::Of(element).size();
  for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    SCOPED_TRACE(testing::Message() << NameOf(kind) << " of " << NameOf(element) << " on "
                                    << hwy::TargetName(targets & -targets));
    hwy::SetSupportedTargetsForTest(targets);
    const Kernel kernel = FindKernel(kind, element);
    hwy::SetSupportedTargetsForTest(0);
    ASSERT_NE(kernel, nullptr);
    for (const size_t offset : {0, 1, 8, 48}) {
      for (const size_t count : {0, 1, 4, 19, 64}) {
        CheckKernel(kernel, left, right, expected, count * unit, offset);
      }
      CheckKernel(kernel, left, right, expected, expected.size(), offset);
    }
  }
}

// Seven operands of 1.0 vanish one by one beside 256 in bfloat16, but not in a float.
TEST(Kernel, CombinesManyOperandsInOrderAndRoundsOnce) {
  for (const size_t count : {1, 31, 587}) {
    const std::vector<uint16_t> large(count, Bfloat16::Narrow(256).bits);
    const std::vector<uint16_t> one(count, Bfloat16::Narrow(1).bits);
    std::vector<const std::byte*> operands(9, std::as_bytes(std::span(one)).data());
    operands.front() = std::as_bytes(std::span(large)).data();
    std::vector<uint16_t> sum(count);
    FindKernel(kSum, kBfloat16)(operands, reinterpret_cast<std::byte*>(sum.data()), 2 * count);
    EXPECT_EQ(sum, std::vector(count, Bfloat16::Narrow(264).bits));
  }
}

class Kernels : public testing::Test {
 protected:
  template <class T>
  void Check(Operator kind, Element element, const std::function<T()>& any,
             const std::type_identity_t<std::function<T(T, T)>>& reference,
             size_t count = kElements) {
    Bytes left;
    Bytes right;
    Bytes expected;
    for (size_t i = 0; i < count; ++i) {
      const T a = any();
      const T b = any();
      Append(left, a);
      Append(right, b);
      Append(expected, reference(a, b));
    }
    CheckOnEveryTarget(kind, element, left, right, expected);
  }

  template <class T>
  void CheckExtremes(Element element, const std::function<T()>& any) {
    Check(kMin, element, any, [](T a, T b) { return std::min(a, b); });
    Check(kMax, element, any, [](T a, T b) { return std::max(a, b); });
  }

  template <class T>
  void CheckBitwise(Element element) {
    const std::function any = [this] { return static_cast<T>(random_()); };
    Check(kBitAnd, element, any, std::bit_and<T>());
    Check(kBitOr, element, any, std::bit_or<T>());
    Check(kBitXor, element, any, std::bit_xor<T>());
  }

  template <class T>
  void CheckLogical(Element element) {
    const std::function any = [this] { return static_cast<T>(random_() % 2 * random_()); };
    Check(kLogicalAnd, element, any, std::logical_and<T>());
    Check(kLogicalOr, element, any, std::logical_or<T>());
    Check(kLogicalXor, element, any, [](T a, T b) { return !a != !b; });
  }

  template <class T>
  void CheckInteger(Element element) {
    const std::function any = [this] { return static_cast<T>(random_()); };
    Check(kSum, element, any, [](T a, T b) { return T(uint64_t(a) + uint64_t(b)); });
    Check(kProduct, element, any, [](T a, T b) { return T(uint64_t(a) * uint64_t(b)); });
    CheckExtremes(element, any);
    CheckBitwise<T>(element);
    CheckLogical<T>(element);
  }

  template <class T>
  void CheckReal(Element element, Element complex_element) {
    using Limits = std::numeric_limits<T>;
    const auto ordinary = [this] { return std::uniform_real_distribution<T>(-9, 9)(random_); };
    const std::function any = [&] {
      const T odd[] = {0, Limits::infinity(), Limits::denorm_min(), Limits::quiet_NaN()};
      return random_() % 2 == 0 ? ordinary() : std::copysign(odd[random_() % 4], ordinary());
    };
    Check(kSum, element, any, [](T a, T b) { return std::isnan(a) ? a : a + b; });
    Check(kProduct, element, any, [](T a, T b) { return std::isnan(a) ? a : a * b; });
    CheckExtremes(element, any);

    const std::function any_complex = [&] { return std::complex<T>{ordinary(), ordinary()}; };
    Check(kSum, complex_element, any_complex, std::plus<>());
    Check(kProduct, complex_element, any_complex, std::multiplies<>());
  }

  template <class Half>
  void CheckHalf(Element element) {
    const std::function any = [this] { return static_cast<uint16_t>(random_()); };
    const auto check = [&](Operator kind, float (*function)(float, float)) {
      const auto reference = [&](uint16_t a, uint16_t b) {
        return Half::Narrow(function(Half{a}.Widen(), Half{b}.Widen())).bits;
      };
      Check(kind, element, any, reference, 20'011);
    };
    check(kSum, [](float a, float b) { return std::isnan(a) ? a : a + b; });
    check(kProduct, [](float a, float b) { return std::isnan(a) ? a : a * b; });
    check(kMin, [](float a, float b) { return std::min(a, b); });
    check(kMax, [](float a, float b) { return std::max(a, b); });
  }

  template <class Value, class Index = int32_t>
  void CheckPair(Element element) {
    using Pair = std::pair<Value, Index>;
    const std::function any = [this] { return Pair(int(random_() % 3) - 1, random_() % 99); };
    Check(kMinLoc, element, any, [](Pair a, Pair b) { return std::min(a, b); });
    Check(kMaxLoc, element, any, [](Pair a, Pair b) {
      return Pair(-a.first, a.second) < Pair(-b.first, b.second) ? a : b;
    });
  }

 private:
  std::mt19937_64 random_{3};
};

TEST_F(Kernels, Integers) {
  CheckInteger<int8_t>(kInt8);
  CheckInteger<int16_t>(kInt16);
  CheckInteger<int32_t>(kInt32);
  CheckInteger<int64_t>(kInt64);
  CheckInteger<uint8_t>(kUint8);
  CheckInteger<uint16_t>(kUint16);
  CheckInteger<uint32_t>(kUint32);
  CheckInteger<uint64_t>(kUint64);
  CheckBitwise<uint8_t>(kByte);
  CheckLogical<uint8_t>(kBool);
}

TEST_F(Kernels, FloatingPoint) {
  CheckReal<float>(kFloat, kComplexFloat);
  CheckReal<double>(kDouble, kComplexDouble);
  CheckReal<long double>(kLongDouble, kComplexLongDouble);
  CheckHalf<Float16>(kFloat16);
  CheckHalf<Bfloat16>(kBfloat16);
}

TEST_F(Kernels, Pairs) {
  CheckPair<int16_t>(kInt16IntPair);
  CheckPair<int32_t>(kInt32IntPair);
  CheckPair<int64_t>(kInt64IntPair);
  CheckPair<float>(kFloatIntPair);
  CheckPair<double>(kDoubleIntPair);
  CheckPair<long double>(kLongDoubleIntPair);
  CheckPair<float, float>(kFloatPair);
  CheckPair<double, double>(kDoublePair);
}

TEST_F(Kernels, ExistOnlyWhereMpiDefinesThem) {
  const auto defined = [](Operator kind, Element element) {
    if (element == kMixed) return false;
    if (element >= kInt16IntPair) return kind >= kMinLoc;
    if (element >= kComplexFloat) return kind <= kProduct;
    if (element >= kFloat16) return kind <= kMax;
    if (element >= kInt8) return kind <= kBitXor;
    if (element == kBool) return kind >= kLogicalAnd && kind <= kLogicalXor;
    return kind >= kBitAnd && kind <= kBitXor;
  };
  for (Operator kind = kSum; kind != kUser; kind = Operator(int(kind) + 1)) {
    for (Element element = kByte; element <= kMixed; element = Element(int(element) + 1)) {
      EXPECT_EQ(Operation::Of(kind).KernelFor(element) != nullptr, defined(kind, element))
          << NameOf(kind) << " of " << NameOf(element);
    }
  }
}

// Takes every finite value from the format's definition, and the points around each midpoint.
template <class Half>
void CheckRounding(int fraction_bits) {
  const int one = 1 << fraction_bits;
  const auto infinity = static_cast<uint16_t>(0x8000 - one);
  const int bias = infinity / one / 2;
  const auto value_of = [&](int bits) {
    return std::ldexp(bits < one ? bits : one + bits % one,
                      std::max(bits / one, 1) - bias - fraction_bits);
  };
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    const auto middle = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    ASSERT_EQ(Half{bits}.Widen(), value_of(bits));
    ASSERT_EQ(Half::Narrow(-Half{bits}.Widen()).bits, bits | 0x8000);
    ASSERT_EQ(Half::Narrow(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Half::Narrow(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half::Narrow(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(Half::Narrow(INFINITY).Widen(), INFINITY);
  EXPECT_TRUE(std::isnan(Half::Narrow(std::bit_cast<float>(0x7f800001)).Widen()));
}

TEST(Half, RoundsToNearestEven) {
  CheckRounding<Float16>(10);
  CheckRounding<Bfloat16>(7);
}

}  // namespace
}  // namespace tutti::core
