#pragma once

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

  Kernel kernel = nullptr;
  std::optional<FloatMode> mode;  // Not needed during the start call.
};

}  // namespace tutti::core
