// What each predefined operation does to one element. The vector kernels give the same bits.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <span>

#include "datatype/copy.h"
#include "datatype/half.h"

namespace tutti::core::arithmetic {

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, Bfloat16>;

// Two values with no padding between them: a complex number, or a value and its index.
template <class First, class Second = First>
struct Pair {
  First first;
  Second second;
};

// Reads and writes a packed element at any alignment.
template <class T>
struct Packed {
  static constexpr size_t kBytes = sizeof(T);

  static T Load(const std::byte* from) {
    T value;
    std::memcpy(&value, from, kBytes);
    return value;
  }

  static void Store(T value, std::byte* to) {
    // The x87's long double fills only ten of its bytes. All ranks must agree on the rest too.
    constexpr bool kPadded = std::floating_point<T> && std::numeric_limits<T>::digits == 64;
    constexpr size_t kUsed = kPadded ? 10 : kBytes;
    std::memcpy(to, &value, kUsed);
    if constexpr (kPadded) std::memset(to + kUsed, 0, kBytes - kUsed);
  }
};

// A float has over twice the digits, so rounding first to it and then to 16 bits loses nothing.
template <Half T>
struct Packed<T> {
  static constexpr size_t kBytes = sizeof(T);

  static float Load(const std::byte* from) { return T{Packed<uint16_t>::Load(from)}.Widen(); }
  static void Store(float value, std::byte* to) {
    Packed<uint16_t>::Store(T::Narrow(value).bits, to);
  }
};

template <class First, class Second>
struct Packed<Pair<First, Second>> {
  static constexpr size_t kBytes = sizeof(First) + sizeof(Second);

  static Pair<First, Second> Load(const std::byte* from) {
    return {Packed<First>::Load(from), Packed<Second>::Load(from + sizeof(First))};
  }
  static void Store(Pair<First, Second> pair, std::byte* to) {
    Packed<First>::Store(pair.first, to);
    Packed<Second>::Store(pair.second, to + sizeof(First));
  }
};

// Of two NaNs the CPU keeps the first, but the compiler may swap operands. So it gets only one.
template <std::floating_point T>
T UnlessLeftIsNan(T left, T right) {
  return std::isnan(left) ? left : right;
}

// Signed sums and products are taken as unsigned ones, which wrap to the same bits.
struct Sum {
  template <std::unsigned_integral T>
  static T Of(T left, T right) {
    return static_cast<T>(left + right);
  }
  template <std::floating_point T>
  static T Of(T left, T right) {
    return left + UnlessLeftIsNan(left, right);
  }
};

struct Product {
  template <std::unsigned_integral T>
  static T Of(T left, T right) {
    return static_cast<T>(uint64_t{left} * right);
  }
  template <std::floating_point T>
  static T Of(T left, T right) {
    return left * UnlessLeftIsNan(left, right);
  }
  template <class T>
  static Pair<T> Of(Pair<T> left, Pair<T> right) {
    return {Sum::Of(Of(left.first, right.first), -Of(left.second, right.second)),
            Sum::Of(Of(left.first, right.second), Of(left.second, right.first))};
  }
};

// The left operand stays if the two are equal, like 0 and -0, or if either is NaN.
template <class Order>
struct Extreme {
  template <class T>
  static T Of(T left, T right) {
    return Order()(right, left) ? right : left;
  }
  template <class Value, class Index>
  static Pair<Value, Index> Of(Pair<Value, Index> left, Pair<Value, Index> right) {
    if (Order()(left.first, right.first)) return left;
    if (Order()(right.first, left.first)) return right;
    return right.second < left.second ? right : left;
  }
};
using Min = Extreme<std::less<>>;
using Max = Extreme<std::greater<>>;

template <class Function>
struct Bitwise {
  template <class T>
  static T Of(T left, T right) {
    return static_cast<T>(Function()(left, right));
  }
};
using BitAnd = Bitwise<std::bit_and<>>;
using BitOr = Bitwise<std::bit_or<>>;
using BitXor = Bitwise<std::bit_xor<>>;

template <class Bits>
struct Logical {
  template <class T>
  static T Of(T left, T right) {
    return Bits::template Of<T>(left != 0, right != 0);
  }
};

// A kernel that takes one element at a time.
template <class Op, class T>
inline void ScalarKernel(std::span<const std::byte* const> operands, std::byte* out, size_t bytes) {
  for (size_t at = 0; at < bytes; at += Packed<T>::kBytes) {
    auto value = Packed<T>::Load(operands.front() + at);
    for (const std::byte* operand : operands.subspan(1))
      value = Op::Of(value, Packed<T>::Load(operand + at));
    Packed<T>::Store(value, out + at);
  }
}

}  // namespace tutti::core::arithmetic
