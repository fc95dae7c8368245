#include "api/replay/collectives.h"

namespace tutti::core::replay {
namespace {

constexpr Action ActionOf(Collective collective) {
  return static_cast<Action>(static_cast<int>(Action::kFirstCollective) +
                             static_cast<int>(collective));
}
static_assert(ActionOf(Collective::kAlltoallv) == Action::kLastCollective);

bool Delivers(const Call& call, int rank) {
  switch (call.collective) {
    case Collective::kBcast:
      return rank != call.root;
    case Collective::kReduce:
      return rank == call.root;
    case Collective::kExscan:
      return rank != 0;
    default:
      return call.receive.type != nullptr;
  }
}

bool DeliversBlocks(Collective collective) {
  return collective == Collective::kGather || collective == Collective::kGatherv ||
         collective >= Collective::kAllgather;
}

}  // namespace

Step StepOf(const Call& call, int communicator) {
  return {.action = ActionOf(call.collective),
          .peer = IsRooted(call.collective) ? call.root : kNoPeer,
          .communicator = communicator};
}

Landing LandingOf(const Call& call, int rank, int ranks) {
  Landing landing;
  const Buffer& buffer = call.receive;
  if (!Delivers(call, rank)) return landing;
  if (!DeliversBlocks(call.collective)) {
    landing.Add(buffer.Whole(), buffer.type);
    return landing;
  }
  for (int peer = 0; peer < ranks; ++peer) {
    landing.Add(buffer.Block(peer), buffer.blocks.empty() ? buffer.type : buffer.blocks[peer].type);
  }
  return landing;
}

}  // namespace tutti::core::replay
