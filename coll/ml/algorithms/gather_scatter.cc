#include "coll/ml/algorithms/gather_scatter.h"

#include "coll/ml/run/packed_blocks.h"

namespace tutti::core {
namespace {

Task GatherThroughLevels(Level level, const PackedBlocks& blocks) {
  co_await GatherBlocks(level, blocks);
  if (level.is_top() || level.rank() != level.root()) co_return;
  co_await GatherThroughLevels(level.Above(), blocks);
}

Task ScatterThroughLevels(Level level, const PackedBlocks& blocks) {
  if (!level.is_top() && level.rank() == level.root()) {
    co_await ScatterThroughLevels(level.Above(), blocks);
  }
  co_await ScatterBlocks(level, blocks);
}

// The blocks that may pass through this rank: those of the widest level that it takes part in.
Interval BlocksInReach(Level level) {
  while (!level.is_top() && level.rank() == level.root()) level = level.Above();
  return level.Under(0, level.size());
}

}  // namespace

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

Task AggregateGather(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const LevelPath& path = fragment.descriptor().path();
  const Team& team = fragment.descriptor().team();
  const Level level = Level::Innermost(fragment, call.root);
  const PackedBlocks blocks(fragment, BlocksInReach(level), fragment.piece().bytes);
  if (!call.in_place) {
    co_await fragment.Copy(fragment.Window(call.send.Whole()), blocks.At(path.position));
  }
  co_await GatherThroughLevels(level, blocks);
  if (team.rank() != call.root) co_return;
  for (int rank = 0; rank < team.size(); ++rank) {
    if (call.in_place && rank == call.root) continue;
    co_await fragment.Copy(blocks.At(path.position_of[rank]),
                           fragment.Window(call.receive.Block(rank)));
  }
}

Task AggregateScatter(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const LevelPath& path = fragment.descriptor().path();
  const Team& team = fragment.descriptor().team();
  const Level level = Level::Innermost(fragment, call.root);
  const PackedBlocks blocks(fragment, BlocksInReach(level), fragment.piece().bytes);
  for (int rank = 0; team.rank() == call.root && rank < team.size(); ++rank) {
    co_await fragment.Copy(fragment.Window(call.send.Block(rank)),
                           blocks.At(path.position_of[rank]));
  }
  co_await ScatterThroughLevels(level, blocks);
  if (call.in_place) co_return;
  co_await fragment.Copy(blocks.At(path.position), fragment.Window(call.receive.Whole()));
}

}  // namespace tutti::core
