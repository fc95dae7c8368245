#include "coll/ml/algorithms/trees.h"

#include "coll/ml/plan/knomial.h"

namespace tutti::core {
namespace {

Task BcastFrom(Level level, Convertor data, int root, int radix) {
  const KnomialTree tree(level.rank(), level.size(), root, radix);
  Step step(level.scheduler());
  if (tree.parent() != KnomialTree::kNoParent) {
    level.Receive(step, tree.parent(), data);
    co_await step;
  }
  const bool is_pair = level.fragment().descriptor().team().size() == 2;
  if (!is_pair && level.rank() == root) co_await Fragment::LeaveStartCall(data.size());
  const Flow flow = is_pair ? Flow::kOneWay : Flow::kFanOut;
  // The farthest child has the longest way to go.
  for (int i = tree.children() - 1; i >= 0; --i) level.Send(step, tree.child(i).leader, data, flow);
  co_await step;
}

Task ReduceTo(Level level, Operands data, int root, int radix) {
  const KnomialTree tree(level.rank(), level.size(), root, radix);
  Step step(level.scheduler());
  for (int i = 0; i < tree.children(); ++i) {
    level.ReceiveAndCombine(step, tree.child(i).leader, data);
    co_await step;
    data = data.Result();
  }
  if (tree.parent() == KnomialTree::kNoParent) co_return;
  level.Send(step, tree.parent(), {data.input, data.bytes}, Flow::kOneWay);
  co_await step;
}

}  // namespace

[[gnu::hot, gnu::flatten]] Task TreeBcast(Level level, Convertor data, int radix) {
  return BcastFrom(level, data, level.root(), radix);
}

[[gnu::hot, gnu::flatten]] Task TreeReduce(Level level, Operands data, int radix) {
  return ReduceTo(level, data, level.root(), radix);
}

Task TreeAllreduce(Level level, Operands data, int radix) {
  // The fragments of a large message take turns with the root's work.
  const auto root = static_cast<int>(level.fragment().piece().index % level.size());
  co_await ReduceTo(level, data, root, radix);
  co_await BcastFrom(level, {data.output, data.bytes}, root, radix);
}

}  // namespace tutti::core
