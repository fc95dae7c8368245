// What a collective costs, and what it may cost.
#pragma once

#include <cstddef>
#include <ostream>

#include "coll/ml/call/call.h"
#include "coll/ml/plan/pass.h"

namespace tutti::core {

// Each figure is the most of any host, in one direction, or of any rank.
struct Cost {
  size_t crossings = 0;  // One after the other.
  size_t link_bytes = 0;
  size_t link_messages = 0;
  size_t work = 0;  // See WorkOf.
};

std::ostream& operator<<(std::ostream& stream, const Cost& cost);

// What a rank writes and reads inside its host, in bytes. Finding a post counts as kPostBytes.
size_t WorkOf(const Pass& pass);

// Of the message, or of one block: large enough for a link's bandwidth to set the time.
size_t LargeBytes(Collective collective, size_t ranks);

// Fails the test if a call with blocks of `bytes` costs more than its algorithm states.
void ExpectWithinBounds(const Cost& cost, Collective collective, size_t bytes, size_t hosts,
                        size_t local);

}  // namespace tutti::core
