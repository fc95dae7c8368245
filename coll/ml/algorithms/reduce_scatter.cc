#include "coll/ml/algorithms/reduce_scatter.h"

#include "coll/ml/algorithms/doubling_allreduce.h"
#include "coll/ml/algorithms/trees.h"
#include "coll/ml/run/composition.h"
#include "coll/ml/run/packed_view.h"

namespace tutti::core {
namespace {

Task Pairwise(Peers peers, Operands mine) {
  const Buffer input = ReductionInput(peers.fragment().descriptor().call());
  Step step(peers.scheduler());
  for (int distance = 1; distance < peers.size(); ++distance) {
    const int to = peers.After(distance);
    peers.Send(step, to, peers.fragment().Window(input.Block(to)), Flow::kBothWays);
    peers.ReceiveAndCombine(step, peers.Before(distance), mine);
    co_await step;
    mine = mine.Result();
  }
}

}  // namespace

Task PairwiseReduceScatter(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Peers peers(fragment);
  return OnOperands(fragment, fragment.Window(ReductionInput(call).Block(peers.rank())),
                    fragment.Window(fragment.descriptor().ReductionShare()),
                    [peers](const Operands& mine) { return Pairwise(peers, mine); });
}

Task ReduceEachBlock(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const int owner = fragment.piece().block;
  std::optional<Convertor> output;
  if (owner == fragment.descriptor().team().rank()) {
    output = fragment.Window(fragment.descriptor().ReductionShare());
  }
  const Level level = Level::Innermost(fragment, owner);
  return OnOperands(
      fragment, fragment.Window(ReductionInput(call).Block(owner)), output,
      [level](const Operands& data) { return ReduceThroughLevels(level, data, BinomialReduce); });
}

Task ReduceScatterByAllreduce(Fragment& fragment) {
  const Descriptor& descriptor = fragment.descriptor();
  const Buffer input = ReductionInput(descriptor.call());
  PackedView blocks;
  blocks.ShowBlocks(fragment, input);
  const Extent all = {0, blocks.blocks().At(descriptor.team().size())};
  const PooledBytes sums = fragment.Scratch(all.size());
  blocks.Pack(all, sums.data(), Stores::kCached);
  co_await AllreduceOperands<RecursiveDoubling>(fragment, {sums.data(), sums.data(), all.size()});
  const Extent own = blocks.blocks().Of(descriptor.path().position);
  fragment.Window(descriptor.ReductionShare()).Unpack(0, {sums.data() + own.first, own.size()});
}

}  // namespace tutti::core
