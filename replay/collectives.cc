#include "replay/collectives.h"

#include "coll/ml/call/neighborhood.h"

namespace tutti::core::replay {
namespace {

Action ActionOf(Collective collective) {
  switch (collective) {
    case Collective::kBarrier:
      return Action::kBarrier;
    case Collective::kBcast:
      return Action::kBcast;
    case Collective::kReduce:
      return Action::kReduce;
    case Collective::kAllreduce:
      return Action::kAllreduce;
    case Collective::kScan:
      return Action::kScan;
    case Collective::kExscan:
      return Action::kExscan;
    case Collective::kReduceScatterBlock:
      return Action::kReduceScatterBlock;
    case Collective::kReduceScatter:
      return Action::kReduceScatter;
    case Collective::kGather:
      return Action::kGather;
    case Collective::kGatherv:
      return Action::kGatherv;
    case Collective::kScatter:
      return Action::kScatter;
    case Collective::kScatterv:
      return Action::kScatterv;
    case Collective::kAllgather:
      return Action::kAllgather;
    case Collective::kAllgatherv:
      return Action::kAllgatherv;
    case Collective::kAlltoall:
      return Action::kAlltoall;
    case Collective::kAlltoallv:
      return Action::kAlltoallv;
    case Collective::kNeighborAllgather:
      return Action::kNeighborAllgather;
    case Collective::kNeighborAllgatherv:
      return Action::kNeighborAllgatherv;
    case Collective::kNeighborAlltoall:
      return Action::kNeighborAlltoall;
    case Collective::kNeighborAlltoallv:
      return Action::kNeighborAlltoallv;
  }
  return Action::kOther;
}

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

CallEvent CallEventOf(const Call& call, int communicator) {
  return {.action = ActionOf(call.collective),
          .peer = IsRooted(call.collective) ? call.root : kNoPeer,
          .communicator = communicator};
}

ReceiveArea ReceiveAreaOf(const Call& call, int rank, int ranks) {
  ReceiveArea receive_area;
  const Buffer& buffer = call.receive;
  if (!Delivers(call, rank)) return receive_area;
  if (!DeliversBlocks(call.collective)) {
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
