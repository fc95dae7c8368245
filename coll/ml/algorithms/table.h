// The table of algorithms. Selection, the tests, the sweeps and the tuning file all draw on it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "coll/ml/call/call.h"

namespace tutti::core {

class Fragment;
class Task;

// How a call is cut into fragments, each of which runs the algorithm once.
enum class Cut : uint8_t {
  kNone,       // One fragment.
  kMessage,    // Pieces of the message; where each rank has a block, the same piece of all blocks.
  kAllBlocks,  // The same piece of all blocks, which together have the size of a fragment.
};

struct Algorithm {
  Collective collective;
  const char* name;
  Task (*run)(Fragment& fragment);
  Cut cut;
  bool in_stages = false;  // Otherwise it sends messages between pairs of ranks.
};

std::span<const Algorithm> Algorithms();

// Null if there is none. Stored files may name an algorithm that is gone: that gives an entry with
// the old name, and Current gives the nearest one that remains.
const Algorithm* FindAlgorithm(Collective collective, std::string_view name);
const Algorithm& Current(const Algorithm& algorithm);

}  // namespace tutti::core
