#include "coll/ml/algorithms/neighbors.h"

#include "coll/ml/run/descriptor.h"

namespace tutti::core {

// Sends first, so that peers can copy while this rank copies its own blocks.
Task DirectToNeighbors(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const CompactList& world_ranks = fragment.descriptor().team().world_ranks();
  fragment.EnterLevel(fragment.descriptor().map().scope);
  // In a v form a receiver may have room for a block that turns out empty.
  const bool sends_empty_blocks = call.collective == Collective::kNeighborAllgatherv ||
                                  call.collective == Collective::kNeighborAlltoallv;
  Step step(fragment.scheduler());
  for (const auto [peer, block] : call.neighbors->outgoing) {
    const Convertor data = call.OutgoingBlock(block);
    if (data.size() != 0 || sends_empty_blocks)
      fragment.Send(step, world_ranks[peer], data, Flow::kBothWays);
  }
  for (const auto [from, to] : call.neighbors->to_self)
    step.Include(fragment.Copy(call.OutgoingBlock(from), call.receive.Block(to)));
  for (const auto [peer, block] : call.neighbors->incoming) {
    const Convertor room = call.receive.Block(block);
    if (room.size() != 0 || sends_empty_blocks) fragment.Receive(step, world_ranks[peer], room);
  }
  co_await step;
}

}  // namespace tutti::core
