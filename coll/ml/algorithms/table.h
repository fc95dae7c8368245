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
  kBlocks,     // Pieces of one rank's block after another.
};

// How an algorithm uses the hierarchy, and so where a rule's radix applies.
enum class Reach : uint8_t {
  kLowerLevels,  // Trees take the data to the top level, where the algorithm itself runs.
  kStages,       // A host stage and a network stage. It takes only predefined operations.
  kNoLevel,      // Ranks talk to each other directly.
};

struct Algorithm {
  bool in_stages() const { return reach == Reach::kStages; }

  Collective collective;
  const char* name;
  Task (*run)(Fragment& fragment);
  Cut cut;
  Reach reach = Reach::kLowerLevels;
  bool keeps_rank_order = true;  // So it can serve an operation that is not commutative.
};

std::span<const Algorithm> Algorithms();

// Null if there is none. Stored files may name an algorithm that is gone: that gives an entry with
// the old name, and Current gives the nearest one that remains.
const Algorithm* FindAlgorithm(Collective collective, std::string_view name);
const Algorithm& Current(const Algorithm& algorithm);

}  // namespace tutti::core
