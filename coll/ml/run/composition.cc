#include "coll/ml/run/composition.h"

#include "coll/ml/algorithms/trees.h"

namespace tutti::core {

Task BcastThroughLevels(Level level, Convertor data, BcastAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  if (level.rank() == level.root()) co_await BcastThroughLevels(level.Above(), data, top);
  co_await TreeBcast(level, data, level.radix());
}

Task ReduceThroughLevels(Level level, Operands data, ReductionAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  co_await TreeReduce(level, data, level.radix());
  if (level.rank() == level.root()) co_await ReduceThroughLevels(level.Above(), data.Result(), top);
}

Task AllreduceThroughLevels(Level level, Operands data, ReductionAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  co_await TreeReduce(level, data, level.radix());
  if (level.rank() == level.root()) {
    co_await AllreduceThroughLevels(level.Above(), data.Result(), top);
  }
  co_await TreeBcast(level, {data.output, data.bytes}, level.radix());
}

}  // namespace tutti::core
