#include "coll/ml/run/composition.h"

#include "coll/ml/algorithms/chain_bcast.h"
#include "coll/ml/algorithms/circulant.h"
#include "coll/ml/algorithms/trees.h"

namespace tutti::core {

namespace {

Task ReduceWithin(Level level, Operands data) {
  if (level.choice().algorithm == LevelAlgorithm::kSlices) return CirculantReduce(level, data);
  return TreeReduce(level, data, level.choice().radix);
}

}  // namespace

Task BcastWithin(Level level, Convertor data) {
  if (level.choice().algorithm == LevelAlgorithm::kChain) return ChainBcast(level, data);
  return TreeBcast(level, data, level.choice().radix);
}

Task BcastThroughLevels(Level level, Convertor data, BcastAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  if (level.rank() == level.root()) co_await BcastThroughLevels(level.Above(), data, top);
  co_await BcastWithin(level, data);
}

Task ReduceThroughLevels(Level level, Operands data, ReductionAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  co_await ReduceWithin(level, data);
  if (level.rank() == level.root()) co_await ReduceThroughLevels(level.Above(), data.Result(), top);
}

Task AllreduceThroughLevels(Level level, Operands data, ReductionAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  co_await ReduceWithin(level, data);
  if (level.rank() == level.root()) {
    co_await AllreduceThroughLevels(level.Above(), data.Result(), top);
  }
  co_await BcastWithin(level, {data.output, data.bytes});
}

}  // namespace tutti::core
