// Turns an algorithm of one level into one of the whole hierarchy. The algorithm runs among the top
// level's leaders; trees take the data up to them and down from them.
#pragma once

#include <optional>

#include "coll/ml/run/level.h"

namespace tutti::core {

using BcastAlgorithm = Task (*)(Level level, Convertor data);
using ReductionAlgorithm = Task (*)(Level level, Operands data);

Task BcastThroughLevels(Level level, Convertor data, BcastAlgorithm top);
Task ReduceThroughLevels(Level level, Operands data, ReductionAlgorithm top);
Task AllreduceThroughLevels(Level level, Operands data, ReductionAlgorithm top);

// The input of a reduction: the send buffer or, in place, the receive buffer.
inline Buffer ReductionInput(const Call& call) {
  Buffer input = call.receive;
  if (!call.in_place) input.base = call.send.base;
  return input;
}

// The fragment's window on the result of a reduce, which only the root has.
inline std::optional<Convertor> OutputAtRoot(const Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  if (fragment.descriptor().team().rank() != call.root) return std::nullopt;
  return fragment.Window(call.receive.Whole());
}

// The same for a scan. The first rank of an exclusive one has none.
inline std::optional<Convertor> OutputOfScan(const Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  if (call.collective == Collective::kExscan && fragment.descriptor().team().rank() == 0)
    return std::nullopt;
  return fragment.Window(call.receive.Whole());
}

template <class Body>
[[gnu::noinline]] Task OnRepackedOperands(Fragment& fragment, Convertor input,
                                          std::optional<Convertor> output, Body body) {
  const PooledBytes packed = fragment.Scratch(input.size());
  input.Pack(0, {packed.data(), input.size()});
  co_await body(Operands{packed.data(), packed.data(), input.size()});
  if (output) output->Unpack(0, {packed.data(), input.size()});
}

// Calls `body(Operands)`, on the buffers themselves if they are contiguous and otherwise on a
// packed copy of the window. A rank that gets no result has no `output`.
template <class Body>
Task OnOperands(Fragment& fragment, const Convertor& input, const std::optional<Convertor>& output,
                const Body& body) {
  if (!input.contiguous() || (output && !output->contiguous())) [[unlikely]] {
    return OnRepackedOperands(fragment, input, output, body);
  }
  std::byte* result = output ? output->data() : fragment.Spare(input.size());
  return body(Operands{input.data(), result, input.size()});
}

// The entries of the table of algorithms.

template <BcastAlgorithm kTop>
[[gnu::hot, gnu::flatten]] Task Bcast(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Level level = Level::Innermost(fragment, call.root);
  const Convertor data = fragment.Window(call.receive.Whole());
  return level.is_top() ? kTop(level, data) : BcastThroughLevels(level, data, kTop);
}

template <ReductionAlgorithm kTop>
[[gnu::hot, gnu::flatten]] Task Reduce(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Level level = Level::Innermost(fragment, call.root);
  return OnOperands(fragment, fragment.Window(ReductionInput(call).Whole()), OutputAtRoot(fragment),
                    [level](const Operands& data) {
                      return level.is_top() ? kTop(level, data)
                                            : ReduceThroughLevels(level, data, kTop);
                    });
}

template <ReductionAlgorithm kTop>
Task AllreduceOperands(Fragment& fragment, const Operands& data) {
  const Level level = Level::Innermost(fragment, kNoRoot);
  return level.is_top() ? kTop(level, data) : AllreduceThroughLevels(level, data, kTop);
}

template <ReductionAlgorithm kTop>
[[gnu::hot, gnu::flatten]] Task Allreduce(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  return OnOperands(fragment, fragment.Window(ReductionInput(call).Whole()),
                    fragment.Window(call.receive.Whole()), [&fragment](const Operands& data) {
                      return AllreduceOperands<kTop>(fragment, data);
                    });
}

}  // namespace tutti::core
