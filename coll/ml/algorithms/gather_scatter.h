// Gather and scatter of blocks of n bytes.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

// The root talks to every rank: p - 1 messages, and no block is copied twice. Any block sizes.
Task LinearGather(Fragment& fragment);
Task LinearScatter(Fragment& fragment);

// Leaders collect their subtrees' blocks, level by level: about log(p) steps, and one message from
// or to each host. Equal blocks only, since a leader must know their sizes.
Task AggregateGather(Fragment& fragment);
Task AggregateScatter(Fragment& fragment);

}  // namespace tutti::core
