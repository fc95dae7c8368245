#include "replay/collectives.h"

#include "coll/ml/call/neighborhood.h"

namespace tutti::core::replay {

CallEvent CallEventOf(const Call& call, int communicator) {
  return {.action = ActionOf(call.collective),
          .peer = IsRooted(call.collective) ? call.root : kNoPeer,
          .communicator = communicator};
}

ReceiveArea ReceiveAreaOf(const Call& call, int rank, int ranks) {
  ReceiveArea receive_area;
  const Buffer& buffer = call.receive;
  const CollectiveTraits& traits = TraitsOf(call.collective);
  const bool is_source = traits.input == Holds::kNothing && rank == call.root;
  if (is_source || !GetsResult(call.collective, rank, call.root) || buffer.type == nullptr) {
    return receive_area;
  }
  if (traits.output == Holds::kOneBlock) {
    receive_area.Add(buffer.Whole(), buffer.type);
    return receive_area;
  }
  const bool on_edges = IsNeighborhood(call.collective);
  for (int block = 0; block < (on_edges ? std::ssize(call.neighbors->sources) : ranks); ++block) {
    if (on_edges && call.neighbors->sources[block] == kNobody) continue;
    receive_area.Add(buffer.Block(block),
                     buffer.blocks.empty() ? buffer.type : buffer.blocks[block].type);
  }
  return receive_area;
}

}  // namespace tutti::core::replay
