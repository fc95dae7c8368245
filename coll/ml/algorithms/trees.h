// Broadcast and reduce along a k-nomial tree (knomial.h): log_k(p) steps, and in each a parent
// sends or receives (k - 1) n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// Wide enough to be flat among a few ranks, without putting one rank in front of a hundred.
inline constexpr int kWideRadix = 16;

Task TreeBcast(Level level, Convertor data, int radix);

// Only the root's output is the result. Other members may use theirs as scratch.
Task TreeReduce(Level level, Operands data, int radix);

// Both in a row: the least copying in all, which is what counts when ranks share cores.
Task TreeAllreduce(Level level, Operands data, int radix);

template <int kRadix>
Task TreeBcast(Level level, Convertor data) {
  return TreeBcast(level, data, kRadix);
}

template <int kRadix>
Task TreeReduce(Level level, Operands data) {
  return TreeReduce(level, data, kRadix);
}

template <int kRadix>
Task TreeAllreduce(Level level, Operands data) {
  return TreeAllreduce(level, data, kRadix);
}

}  // namespace tutti::core
