#include "coll/ml/run/packed_blocks.h"

#include "coll/ml/plan/knomial.h"

namespace tutti::core {
namespace {

KnomialTree TreeOf(const Level& level) {
  return {level.rank(), level.size(), level.root(), level.choice().radix};
}

Convertor BlocksOf(const Level& level, const PackedBlocks& blocks,
                   const KnomialTree::Subtree& subtree) {
  return blocks.Run(level.Under(subtree.first, subtree.count));
}

}  // namespace

PackedBlocks::PackedBlocks(const Fragment& fragment, const Buffer& buffer) {
  const CompactList& order = fragment.descriptor().path().rank_at;
  offsets_ = fragment.Scratch((order.size() + 1) * sizeof(size_t));
  auto* offsets = reinterpret_cast<size_t*>(offsets_.data());
  offsets[0] = 0;
  for (int i = 0; i < order.size(); ++i) {
    offsets[i + 1] = offsets[i] + fragment.Window(buffer.Block(order[i])).size();
  }
  bytes_ = fragment.Scratch(offsets[order.size()]);
}

Task GatherBlocks(Level level, const PackedBlocks& blocks) {
  const KnomialTree tree = TreeOf(level);
  Step step(level.scheduler());
  for (int i = 0; i < tree.children(); ++i) {
    const KnomialTree::Subtree child = tree.child(i);
    level.Receive(step, child.leader, BlocksOf(level, blocks, child));
  }
  co_await step;
  if (tree.parent() == KnomialTree::kNoParent) co_return;
  level.Send(step, tree.parent(), BlocksOf(level, blocks, tree.mine()), Flow::kOneWay);
  co_await step;
}

Task ScatterBlocks(Level level, const PackedBlocks& blocks) {
  const KnomialTree tree = TreeOf(level);
  Step step(level.scheduler());
  if (tree.parent() != KnomialTree::kNoParent) {
    level.Receive(step, tree.parent(), BlocksOf(level, blocks, tree.mine()));
    co_await step;
  }
  for (int i = tree.children() - 1; i >= 0; --i) {
    const KnomialTree::Subtree child = tree.child(i);
    level.Send(step, child.leader, BlocksOf(level, blocks, child), Flow::kOneWay);
  }
  co_await step;
}

}  // namespace tutti::core
