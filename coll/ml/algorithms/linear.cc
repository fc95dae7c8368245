#include "coll/ml/algorithms/linear.h"

namespace tutti::core {

Task Linear(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const bool is_bcast = call.collective == Collective::kBcast;
  const bool gathers = TraitsOf(call.collective).flow == DataFlow::kToRoot;
  const Buffer& own = gathers ? call.send : call.receive;
  const Buffer& all = gathers ? call.receive : call.send;
  const Peers peers(fragment);
  Step step(fragment.scheduler());
  if (peers.rank() != call.root) {
    const Convertor block = fragment.Window(own.Whole());
    gathers ? peers.Send(step, call.root, block, Flow::kOneWay)
            : peers.Receive(step, call.root, block);
    co_return co_await step;
  }
  for (int rank = 0; rank < peers.size(); ++rank) {
    const Convertor block = fragment.Window(is_bcast ? own.Whole() : all.Block(rank));
    if (rank != call.root) {
      gathers ? peers.Receive(step, rank, block)
              : peers.Send(step, rank, block, is_bcast ? Flow::kOneWay : Flow::kBothWays);
    } else if (!is_bcast && !call.in_place) {
      const Convertor mine = fragment.Window(own.Whole());
      step.Include(gathers ? fragment.Copy(mine, block) : fragment.Copy(block, mine));
    }
    co_await step.AtMost(kTransfersAtOnce);
  }
  co_await step;
}

}  // namespace tutti::core
