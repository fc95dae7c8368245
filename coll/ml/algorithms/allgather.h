// Allgather, with equal or unequal blocks of n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// The fragment's window on the block that this rank contributes.
Convertor OwnBlock(const Fragment& fragment);

// Each rank sends its block to each other: p - 1 messages, and no block is copied twice.
Task PairwiseAllgather(Fragment& fragment);

// Leaders collect their subtrees' blocks, swap them in log2 steps (Bruck), and broadcast the lot.
// Best for small blocks.
Task AggregateAllgather(Fragment& fragment);

}  // namespace tutti::core
