// The buffers of a reduction, as packed bytes.
#pragma once

#include <optional>

#include "coll/ml/run/descriptor.h"

namespace tutti::core {

// The two may be the same.
struct Operands {
  const std::byte* input;
  std::byte* output;
  size_t bytes;
};

// The send buffer or, in place, the receive buffer.
inline Buffer ReductionInput(const Call& call) {
  Buffer input = call.receive;
  if (!call.in_place) input.base = call.send.base;
  return input;
}

// Awaits `body(Operands)`: on the fragment's windows if they are contiguous, and otherwise on a
// packed copy.
template <class Body>
Task OnOperands(Fragment& fragment, Body body) {
  const Call& call = fragment.descriptor().call();
  const bool has_output =
      GetsResult(call.collective, fragment.descriptor().team().rank(), call.root);
  const Convertor input = fragment.Window(ReductionInput(call).Whole());
  const Convertor output = fragment.Window(call.receive.Whole());
  if (input.contiguous()) co_return co_await body({input.data(), output.data(), input.size()});
  const PooledBytes packed = fragment.Scratch(input.size());
  input.Pack(0, {packed.data(), input.size()});
  co_await body({packed.data(), packed.data(), input.size()});
  if (has_output) output.Unpack(0, {packed.data(), input.size()});
}

}  // namespace tutti::core
