#pragma once

#include <array>
#include <optional>

#include "base/float_mode.h"
#include "datatype/operation.h"

namespace tutti::core {

// A reduction's kernel. It rounds as the thread that started the reduction did at that time, so the
// bits do not depend on which thread does the work, or when.
struct Combiner {
  void operator()(KernelOperands operands, std::byte* out, size_t bytes) const {
    if (!mode) return kernel(operands, out, bytes);
    const auto rounding = ScopedFloatMode::RoundingAs(*mode);
    kernel(operands, out, bytes);
  }
  void operator()(const std::byte* left, const std::byte* right, std::byte* out,
                  size_t bytes) const {
    (*this)(std::array{left, right}, out, bytes);
  }

  Kernel kernel = nullptr;
  std::optional<FloatMode> mode;  // Not needed during the start call.
};

}  // namespace tutti::core
