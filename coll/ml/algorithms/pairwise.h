// Each rank exchanges blocks with each other one: p - 1 messages each way, and no block is copied
// twice. Best for large blocks.
#pragma once

#include "coll/ml/run/peers.h"

namespace tutti::core {

// The fragment's window on the block that this rank contributes to a gather or an allgather.
Convertor OwnBlock(const Fragment& fragment);

// Allgather and alltoall, with any blocks.
Task PairwiseExchange(Fragment& fragment);

// An alltoall in place, for the blocks of at least that size.
Task SwapInPlace(Peers peers, size_t least_bytes);

}  // namespace tutti::core
