#include "coll/ml/algorithms/allgather.h"

#include <array>

#include "coll/ml/algorithms/trees.h"
#include "coll/ml/run/composition.h"
#include "coll/ml/run/packed_blocks.h"

namespace tutti::core {
namespace {

[[gnu::hot, gnu::flatten]] void StartDistances(Peers peers, Step& step, int first, int end) {
  Fragment& fragment = peers.fragment();
  const Call& call = fragment.descriptor().call();
  const Convertor mine = OwnBlock(fragment);
  const Flow flow = peers.size() > 2 ? Flow::kFanOut : Flow::kBothWays;
  for (int distance = first; distance < end; ++distance) {
    peers.Send(step, peers.After(distance), mine, flow);
  }
  if (first == 1 && !call.in_place) {
    step.Include(fragment.Copy(mine, fragment.Window(call.receive.Block(peers.rank()))));
  }
  for (int distance = first; distance < end; ++distance) {
    const int from = peers.Before(distance);
    peers.Receive(step, from, fragment.Window(call.receive.Block(from)));
  }
}

// The blocks under `count` members from `first` on; in two runs if they wrap round the end.
std::array<Convertor, 2> RunsOf(const Level& level, const PackedBlocks& blocks, int first,
                                int count) {
  const int before_end = std::min(count, level.size() - first);
  return {blocks.Run(level.Under(first, before_end)),
          count > before_end ? blocks.Run(level.Under(0, count - before_end)) : Convertor()};
}

// A member that has the blocks of `known` members from itself on gets as many again in each step.
Task BruckAllgather(Level level, const PackedBlocks& blocks) {
  Step step(level.scheduler());
  for (int known = 1; known < level.size(); known *= 2) {
    const int count = std::min(known, level.size() - known);
    const int to = (level.rank() + level.size() - known) % level.size();
    const int from = (level.rank() + known) % level.size();
    for (const Convertor& run : RunsOf(level, blocks, level.rank(), count)) {
      if (run.size() != 0) level.Send(step, to, run, Flow::kBothWays);
    }
    for (const Convertor& run : RunsOf(level, blocks, from, count)) {
      if (run.size() != 0) level.Receive(step, from, run);
    }
    co_await step;
  }
}

Task AllgatherThroughLevels(Level level, const PackedBlocks& blocks) {
  if (level.is_top()) co_return co_await BruckAllgather(level, blocks);
  co_await GatherBlocks(level, blocks);
  if (level.rank() == level.root()) co_await AllgatherThroughLevels(level.Above(), blocks);
  const Convertor all = blocks.Run({0, level.fragment().descriptor().team().size()});
  co_await BcastWithin(level, all);
}

}  // namespace

Convertor OwnBlock(const Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const int rank = fragment.descriptor().team().rank();
  return fragment.Window(call.in_place ? call.receive.Block(rank) : call.send.Whole());
}

Task PairwiseAllgather(Fragment& fragment) {
  const Peers peers(fragment);
  Step step(fragment.scheduler());
  if (peers.size() > 2) co_await Fragment::LeaveStartCall(fragment.piece().bytes);
  for (int first = 1; first < peers.size(); first += kRoundsAtOnce) {
    co_await step.AtMost(kTransfersAtOnce);
    StartDistances(peers, step, first, std::min(first + kRoundsAtOnce, peers.size()));
  }
  co_await step;
}

Task AggregateAllgather(Fragment& fragment) {
  const Buffer& result = fragment.descriptor().call().receive;
  const LevelPath& path = fragment.descriptor().path();
  const PackedBlocks blocks(fragment, result);
  co_await fragment.Copy(OwnBlock(fragment), blocks.At(path.position));
  co_await AllgatherThroughLevels(Level::Innermost(fragment, kNoRoot), blocks);
  for (int rank = 0; rank < fragment.descriptor().team().size(); ++rank) {
    fragment.Window(result.Block(rank)).CopyFrom(blocks.At(path.position_of[rank]));
  }
}

}  // namespace tutti::core
