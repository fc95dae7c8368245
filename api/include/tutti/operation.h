// Part of <tutti/tutti.h>: how a reduction combines items.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "tutti/data.h"

namespace tutti {
namespace detail {

enum class Operator : uint8_t {
  kSum,
  kProduct,
  kMin,
  kMax,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kMinLoc,
  kMaxLoc,
};

template <Operator>
struct Predefined {};

consteval bool IsDefined(Operator kind, Family family) {
  const bool integer = family == Family::kSigned || family == Family::kUnsigned;
  const bool real = integer || family == Family::kFloat || family == Family::kBfloat;
  if (kind <= Operator::kProduct) return real || family == Family::kComplex;
  if (kind <= Operator::kMax) return real;
  if (kind <= Operator::kLogicalXor) return integer || family == Family::kBool;
  if (kind <= Operator::kBitXor) return integer || family == Family::kByte;
  return family == Family::kLocatedSigned || family == Family::kLocatedFloat;
}

TUTTI_API std::shared_ptr<const void> NewOperation(
    std::function<void(const void* left, void* right, size_t count)> combine, bool commutative);

}  // namespace detail

// On integers and floating-point numbers; the first two on complex numbers too.
inline constexpr detail::Predefined<detail::Operator::kSum> kSum;
inline constexpr detail::Predefined<detail::Operator::kProduct> kProduct;
inline constexpr detail::Predefined<detail::Operator::kMin> kMin;
inline constexpr detail::Predefined<detail::Operator::kMax> kMax;
// On integers and bool.
inline constexpr detail::Predefined<detail::Operator::kLogicalAnd> kLogicalAnd;
inline constexpr detail::Predefined<detail::Operator::kLogicalOr> kLogicalOr;
inline constexpr detail::Predefined<detail::Operator::kLogicalXor> kLogicalXor;
// On integers and std::byte.
inline constexpr detail::Predefined<detail::Operator::kBitAnd> kBitAnd;
inline constexpr detail::Predefined<detail::Operator::kBitOr> kBitOr;
inline constexpr detail::Predefined<detail::Operator::kBitXor> kBitXor;
// On Located. Of equal values, the lower index wins.
inline constexpr detail::Predefined<detail::Operator::kMinLoc> kMinLoc;
inline constexpr detail::Predefined<detail::Operator::kMaxLoc> kMaxLoc;

enum class Order : bool {
  kByRank,  // The left operand always comes from lower ranks.
  kAny,     // The operation is commutative.
};

template <Item T>
class Operation {
 public:
  template <detail::Operator kKind>
    requires(detail::IsDefined(kKind, detail::FamilyOf<T>()))
  Operation(detail::Predefined<kKind>) : predefined_(kKind) {}

  // combine(left, right, count) sets right = left op right, for `count` items that lie as the
  // call's Datatype says. It must be associative and must not throw. It runs on a thread of the
  // program, during a blocking, test or wait call. It must own no Communicator or Request.
  template <std::invocable<const T*, T*, size_t> Function>
  explicit Operation(Function combine, Order order = Order::kByRank)
      : user_(detail::NewOperation(
            [combine = std::move(combine)](const void* left, void* right, size_t count) noexcept {
              combine(static_cast<const T*>(left), static_cast<T*>(right), count);
            },
            order == Order::kAny)) {}

  // Moving copies, so that an Operation is never empty.
  Operation(const Operation&) = default;
  Operation& operator=(const Operation&) = default;

 private:
  friend class Call;

  detail::Operator predefined_{};
  std::shared_ptr<const void> user_;
};

}  // namespace tutti
