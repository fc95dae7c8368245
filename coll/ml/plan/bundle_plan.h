// How a persistent neighbourhood collective merges small blocks between two hosts into one message,
// a bundle. On each of the two hosts one rank, the relay, collects or hands out its blocks. Pure
// functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "coll/ml/call/neighborhood.h"
#include "coll/ml/plan/level_path.h"

namespace tutti::core {

// A larger block pays for a message of its own.
inline constexpr size_t kMaxBundledBytes = 1 << 10;
// A bundle takes two more hops within the hosts, which fewer blocks do not make up for.
inline constexpr size_t kMinBlocksInBundle = 4;

// An edge with a small block, of which one end is on this host and one is not. It travels as it
// lies in memory.
struct Crossing {
  int32_t sender;  // Both are ranks of the communicator.
  int32_t receiver;
  int32_t block;  // At this host's end.
  uint32_t bytes;
};

struct BundlePlan {
  // What a relay sends or receives.
  struct Bundle {
    int far_relay;
    size_t bytes = 0;
    std::vector<Crossing> blocks;
  };

  struct Direction {
    std::vector<Edge> direct;     // This rank's edges that are in no bundle.
    std::vector<Edge> relayed;    // The others, with the relay as their peer.
    std::vector<Bundle> bundles;  // Of which this rank is the relay.
  };

  Direction out;
  Direction in;
};

// `crossings` are those of all the ranks of this host, each rank's in the order of its edges. The
// top level of `path` joins the hosts.
BundlePlan PlanBundles(const LevelPath& path, const Neighborhood& neighbors,
                       std::span<const Crossing> crossings);

}  // namespace tutti::core
