// Which operation MPI allows on which element, and the C++ types that stand for the two.
#pragma once

#include <cstdint>
#include <type_traits>

#include "datatype/arithmetic.h"
#include "datatype/operation.h"

namespace tutti::core::arithmetic {

// Target::For<Op, T>() is the best kernel that one instruction set has.
template <class Target>
class KernelTable {
 public:
  // clang-format off
  static Kernel Find(Operator kind, Element element) {
    switch (kind) {
      case kSum: return OnNumbers<Sum, Wrapping>(PartOf(element));
      case kProduct: return OnNumbersAndComplex<Product>(element);
      case kMin: return OnNumbers<Min, std::type_identity_t>(element);
      case kMax: return OnNumbers<Max, std::type_identity_t>(element);
      case kLogicalAnd: return OnIntegersAnd<Logical<BitAnd>>(kBool, element);
      case kLogicalOr: return OnIntegersAnd<Logical<BitOr>>(kBool, element);
      case kLogicalXor: return OnIntegersAnd<Logical<BitXor>>(kBool, element);
      case kBitAnd: return OnIntegersAnd<BitAnd>(kByte, element);
      case kBitOr: return OnIntegersAnd<BitOr>(kByte, element);
      case kBitXor: return OnIntegersAnd<BitXor>(kByte, element);
      case kMinLoc: return OnPairs<Min>(element);
      case kMaxLoc: return OnPairs<Max>(element);
      default: return nullptr;
    }
  }

 private:
  using enum Operator;
  using enum Element;

  template <class T>
  using Wrapping = std::make_unsigned_t<T>;

  template <class Op, class T>
  static Kernel For() { return Target::template For<Op, T>(); }

  static Element PartOf(Element element) {
    switch (element) {
      case kComplexFloat: return kFloat;
      case kComplexDouble: return kDouble;
      case kComplexLongDouble: return kLongDouble;
      default: return element;
    }
  }

  template <class Op, template <class> class Signed>
  static Kernel OnIntegers(Element element) {
    switch (element) {
      case kInt8: return For<Op, Signed<int8_t>>();
      case kInt16: return For<Op, Signed<int16_t>>();
      case kInt32: return For<Op, Signed<int32_t>>();
      case kInt64: return For<Op, Signed<int64_t>>();
      case kUint8: return For<Op, uint8_t>();
      case kUint16: return For<Op, uint16_t>();
      case kUint32: return For<Op, uint32_t>();
      case kUint64: return For<Op, uint64_t>();
      default: return nullptr;
    }
  }

  template <class Op>
  static Kernel OnIntegersAnd(Element one_byte_kind, Element element) {
    return OnIntegers<Op, Wrapping>(element == one_byte_kind ? kUint8 : element);
  }

  template <class Op, template <class> class Signed>
  static Kernel OnNumbers(Element element) {
    switch (element) {
      case kFloat16: return For<Op, Float16>();
      case kBfloat16: return For<Op, Bfloat16>();
      case kFloat: return For<Op, float>();
      case kDouble: return For<Op, double>();
      case kLongDouble: return ScalarKernel<Op, long double>;
      default: return OnIntegers<Op, Signed>(element);
    }
  }

  template <class Op>
  static Kernel OnNumbersAndComplex(Element element) {
    switch (element) {
      case kComplexFloat: return ScalarKernel<Op, Pair<float>>;
      case kComplexDouble: return ScalarKernel<Op, Pair<double>>;
      case kComplexLongDouble: return ScalarKernel<Op, Pair<long double>>;
      default: return OnNumbers<Op, Wrapping>(element);
    }
  }

  template <class Op>
  static Kernel OnPairs(Element element) {
    switch (element) {
      case kInt16IntPair: return ScalarKernel<Op, Pair<int16_t, int32_t>>;
      case kInt32IntPair: return ScalarKernel<Op, Pair<int32_t, int32_t>>;
      case kInt64IntPair: return ScalarKernel<Op, Pair<int64_t, int32_t>>;
      case kFloatIntPair: return ScalarKernel<Op, Pair<float, int32_t>>;
      case kDoubleIntPair: return ScalarKernel<Op, Pair<double, int32_t>>;
      case kLongDoubleIntPair: return ScalarKernel<Op, Pair<long double, int32_t>>;
      case kFloatPair: return ScalarKernel<Op, Pair<float>>;
      case kDoublePair: return ScalarKernel<Op, Pair<double>>;
      default: return nullptr;
    }
  }
  // clang-format on
};

}  // namespace tutti::core::arithmetic
