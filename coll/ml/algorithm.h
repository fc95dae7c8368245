// The table of algorithms. Selection, the tests, the sweeps and the tuning file all draw on it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "coll/ml/call.h"

namespace tutti::core {

class Fragment;
class Task;

// How a call is cut into fragments, each of which runs the algorithm once.
enum class Cut : uint8_t {
  kNone,     // One fragment.
  kMessage,  // Pieces of the message; where each rank has a block, the same piece of all blocks.
  kBlocks,   // Pieces of one rank's block after another.
};

struct Algorithm {
  Collective collective;
  const char* name;
  Task (*run)(Fragment& fragment);
  Cut cut;
  bool keeps_rank_order = true;  // So it can serve an operation that is not commutative.
};

std::span<const Algorithm> Algorithms();

// Null if there is none.
const Algorithm* FindAlgorithm(Collective collective, std::string_view name);

}  // namespace tutti::core
