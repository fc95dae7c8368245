// Broadcast and reduce along a k-nomial tree (knomial.h): log_k(p) steps, and in each a parent
// sends or receives (k - 1) n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

Task TreeBcast(Level level, Convertor data, int radix);

// Only the root's output is the result. Other members may use theirs as scratch.
Task TreeReduce(Level level, Operands data, int radix);

inline Task BinomialBcast(Level level, Convertor data) { return TreeBcast(level, data, 2); }
inline Task BinomialReduce(Level level, Operands data) { return TreeReduce(level, data, 2); }

}  // namespace tutti::core
