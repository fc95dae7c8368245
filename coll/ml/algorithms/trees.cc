#include "coll/ml/algorithms/trees.h"

#include "coll/ml/plan/knomial.h"

namespace tutti::core {
Task TreeBcast(Level level, Convertor data, int radix) {
  const KnomialTree tree(level.rank(), level.size(), level.root(), radix);
  Step step(level.scheduler());
  if (tree.parent() != KnomialTree::kNoParent) {
    level.Receive(step, tree.parent(), data);
    co_await step;
  }
  const bool is_pair = level.fragment().descriptor().team().size() == 2;
  const Flow flow = is_pair ? Flow::kOneWay : Flow::kResults;
  // The farthest child has the longest way to go.
  for (int i = tree.children() - 1; i >= 0; --i) level.Send(step, tree.child(i).leader, data, flow);
  co_await step;
}

Task TreeReduce(Level level, Operands data, int radix) {
  const KnomialTree tree(level.rank(), level.size(), level.root(), radix);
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

}  // namespace tutti::core
