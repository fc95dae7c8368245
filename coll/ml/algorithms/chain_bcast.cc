#include "coll/ml/algorithms/chain_bcast.h"

namespace tutti::core {

Task ChainBcast(Level level, Convertor data) {
  const int next = (level.rank() + 1) % level.size();
  const int previous = (level.rank() + level.size() - 1) % level.size();
  Step step(level.scheduler());
  if (level.rank() != level.root()) level.Receive(step, previous, data);
  co_await step;
  if (next != level.root()) level.Send(step, next, data, Flow::kOneWay);
  co_await step;
}

}  // namespace tutti::core
