// From PyTorch's dtypes and operations, known at run time, to Tutti's typed ones.
#pragma once

#include <tutti/tutti.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <torch/csrc/distributed/c10d/Types.hpp>

#include "operands.h"

namespace tutti_torch {

template <class T>
struct Reduction {
  std::span<T> ItemsOf(Bytes bytes) const {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  tutti::Operation<T> operation;
};

[[noreturn]] inline void RefuseReduction(c10d::ReduceOp::RedOpType op, at::ScalarType dtype) {
  constexpr std::array kNames = {"SUM",  "AVG", "PRODUCT", "MIN",        "MAX",
                                 "BAND", "BOR", "BXOR",    "PREMUL_SUM", "UNUSED"};
  C10_THROW_ERROR(ValueError, c10::str("tutti: the backend has no ReduceOp.", kNames.at(op),
                                       " for tensors of type ", dtype));
}

// AVG is a sum here. On bool, a sum is "any" and a product "all".
template <class T>
tutti::Operation<T> OperationOn(c10d::ReduceOp::RedOpType op, at::ScalarType dtype) {
  using Op = c10d::ReduceOp;
  if constexpr (std::same_as<T, bool>) {
    if (op == Op::SUM || op == Op::MAX || op == Op::BOR) return tutti::kLogicalOr;
    if (op == Op::PRODUCT || op == Op::MIN || op == Op::BAND) return tutti::kLogicalAnd;
    if (op == Op::BXOR) return tutti::kLogicalXor;
  } else {
    if (op == Op::SUM || op == Op::AVG) return tutti::kSum;
    if (at::isComplexType(dtype)) RefuseReduction(op, dtype);
    if (op == Op::PRODUCT) return tutti::kProduct;
    if (op == Op::MIN) return tutti::kMin;
    if (op == Op::MAX) return tutti::kMax;
    if constexpr (std::integral<T>) {
      if (op == Op::BAND) return tutti::kBitAnd;
      if (op == Op::BOR) return tutti::kBitOr;
      if (op == Op::BXOR) return tutti::kBitXor;
    }
  }
  RefuseReduction(op, dtype);
}

// Returns use(Reduction<T>), for the T of `dtype`. A complex number is two real ones.
template <class Use>
auto WithReduction(c10d::ReduceOp::RedOpType op, at::ScalarType dtype, const Use& use) {
  const auto as = [&]<class T>(T /*item*/) { return use(Reduction<T>{OperationOn<T>(op, dtype)}); };
  switch (at::toRealValueType(dtype)) {
    case at::kBool:
      return as(bool{});
    case at::kByte:
      return as(uint8_t{});
    case at::kChar:
      return as(int8_t{});
    case at::kShort:
      return as(int16_t{});
    case at::kInt:
      return as(int32_t{});
    case at::kLong:
      return as(int64_t{});
    case at::kHalf:
      return as(tutti::Float16{});
    case at::kBFloat16:
      return as(tutti::Bfloat16{});
    case at::kFloat:
      return as(float{});
    case at::kDouble:
      return as(double{});
    default:
      RefuseReduction(op, dtype);
  }
}

}  // namespace tutti_torch
