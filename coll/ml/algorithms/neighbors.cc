#include "coll/ml/algorithms/neighbors.h"

#include <optional>

#include "coll/ml/run/descriptor.h"
#include "coll/ml/run/level.h"

namespace tutti::core {

// Sends first, so that peers can copy while this rank copies its own blocks.
Task DirectToNeighbors(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  std::optional<Peers> peers;  // A single rank has no level.
  if (fragment.descriptor().team().size() > 1) peers.emplace(fragment);
  Step step(fragment.scheduler());
  for (const auto [peer, block] : call.neighbors->outgoing)
    peers->Send(step, peer, call.OutgoingBlock(block), Flow::kBothWays);
  for (const auto [from, to] : call.neighbors->to_self)
    step.Include(fragment.Copy(call.OutgoingBlock(from), call.receive.Block(to)));
  for (const auto [peer, block] : call.neighbors->incoming)
    peers->Receive(step, peer, call.receive.Block(block));
  co_await step;
}

}  // namespace tutti::core
