#include "coll/ml/algorithms/gather_scatter.h"

namespace tutti::core {

Task LinearGather(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Peers peers(fragment);
  Step step(fragment.scheduler());
  if (peers.rank() != call.root) {
    peers.Send(step, call.root, fragment.Window(call.send.Whole()), Flow::kOneWay);
    co_return co_await step;
  }
  for (int rank = 0; rank < peers.size(); ++rank) {
    const Convertor block = fragment.Window(call.receive.Block(rank));
    if (rank != call.root) {
      peers.Receive(step, rank, block);
    } else if (!call.in_place) {
      step.Include(fragment.Copy(fragment.Window(call.send.Whole()), block));
    }
    co_await step.AtMost(kTransfersAtOnce);
  }
  co_await step;
}

Task LinearScatter(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Peers peers(fragment);
  Step step(fragment.scheduler());
  if (peers.rank() != call.root) {
    peers.Receive(step, call.root, fragment.Window(call.receive.Whole()));
    co_return co_await step;
  }
  for (int rank = 0; rank < peers.size(); ++rank) {
    const Convertor block = fragment.Window(call.send.Block(rank));
    if (rank != call.root) {
      peers.Send(step, rank, block, Flow::kBothWays);
    } else if (!call.in_place) {
      step.Include(fragment.Copy(block, fragment.Window(call.receive.Whole())));
    }
    co_await step.AtMost(kTransfersAtOnce);
  }
  co_await step;
}

}  // namespace tutti::core
