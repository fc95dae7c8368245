#include "coll/ml/algorithms/reduce_scatter.h"

#include "coll/ml/algorithms/doubling_allreduce.h"
#include "coll/ml/algorithms/trees.h"
#include "coll/ml/run/composition.h"
#include "coll/ml/run/packed_blocks.h"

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
      [level](const Operands& data) { return ReduceThroughLevels(level, data, TreeReduce<2>); });
}

Task ReduceScatterByAllreduce(Fragment& fragment) {
  const Descriptor& descriptor = fragment.descriptor();
  const Buffer input = ReductionInput(descriptor.call());
  const LevelPath& path = descriptor.path();
  const int ranks = descriptor.team().size();
  const PackedBlocks blocks(fragment, input);
  for (int rank = 0; rank < ranks; ++rank) {
    blocks.At(path.position_of[rank]).CopyFrom(fragment.Window(input.Block(rank)));
  }
  const Convertor all = blocks.Run({0, ranks});
  co_await AllreduceOperands<RecursiveDoubling>(fragment, {all.data(), all.data(), all.size()});
  fragment.Window(descriptor.ReductionShare()).CopyFrom(blocks.At(path.position));
}

}  // namespace tutti::core
