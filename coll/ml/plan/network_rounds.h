// What the hosts do for one piece of a call. The hosts are cut into at most `radix` runs, and each
// run again, down to single hosts. A round exchanges bytes between the runs of one such level:
//
//   on the way down, a run takes over the sums of its hosts' segments;
//   on the way up, a run gets the other runs' segments, or adds up their wholes.
//
// Seven hosts at radix 3 are (0 1) (2 3) (4 5 6). On the way up, host 1 first meets host 0, and
// then gets the runs' results from the hosts in its own place: 3 and 5. With a root at one end,
// only one host of each run takes part, and the rounds form a tree.
//
// A host's lanes (lanes.h) share each round's messages, and a pass of the host stage brings them
// what they send. All hosts combine in the order of the runs, so they get the same bits.
#pragma once

#include <optional>
#include <vector>

#include "coll/ml/plan/piece_plan.h"

namespace tutti::core {

// Who takes part in the rounds of one direction.
enum class Hosts : uint8_t { kNone, kAll, kTree };

// It must last until the planner's next pass.
class NetworkRounds {
 public:
  // For a message, which the hosts split into segments if the plan says so.
  NetworkRounds(PiecePlanner& planner, size_t bytes) : planner_(planner), bytes_(bytes) {}
  // A host's segment is its ranks' blocks.
  NetworkRounds(PiecePlanner& planner, const Offsets& blocks)
      : planner_(planner), blocks_(blocks) {}

  // Takes the bytes from where the planner has them, and leaves them with this host's lanes. On one
  // host that is nothing.
  void Plan(Hosts down, Hosts up);

 private:
  PiecePlanner& planner_;
  size_t bytes_ = 0;
  std::optional<Offsets> blocks_;
  std::vector<std::vector<Share>> shares_;
};

}  // namespace tutti::core
