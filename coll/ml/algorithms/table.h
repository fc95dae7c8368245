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

// The levels of the hierarchy at which an algorithm follows a LevelChoice.
enum class Reach : uint8_t {
  kLowerLevels,  // The algorithm itself runs at the top.
  kAllLevels,
  kNoLevel,  // Ranks talk to each other directly.
};

struct Algorithm {
  Collective collective;
  const char* name;
  Task (*run)(Fragment& fragment);
  Cut cut;
  Reach reach = Reach::kLowerLevels;
  bool keeps_rank_order = true;  // So it can serve an operation that is not commutative.
  bool scans_levels = false;     // It needs a hierarchy whose groups are runs of consecutive ranks.
  bool by_slices = false;  // It follows a SlicePlan, so its bits depend on where the ranks are.
};

std::span<const Algorithm> Algorithms();

// Null if there is none.
const Algorithm* FindAlgorithm(Collective collective, std::string_view name);

}  // namespace tutti::core
