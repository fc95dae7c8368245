#include "coll/ml/composition.h"

#include "coll/ml/algorithms/trees.h"

namespace tutti::core {

// A wide tree has fewer rounds and a narrow one less work for its root. Where ranks take turns on
// the cores, each round is a wait for the kernel's scheduler.
int InnerRadix(const Level& level, size_t bytes) {
  constexpr size_t kSmallBytes = 1 << 10;
  if (level.fragment().descriptor().team().shape().crowded) return kWideRadix;
  return bytes <= kSmallBytes ? 4 : 2;
}

// Within a host, a large fragment is staged once for all children.
int InnerBcastRadix(const Level& level, size_t bytes) {
  constexpr size_t kLargeBytes = 8 << 10;
  return bytes > kLargeBytes ? kWideRadix : InnerRadix(level, bytes);
}

Task BcastThroughLevels(Level level, Convertor data, BcastAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  if (level.rank() == level.root()) co_await BcastThroughLevels(level.Above(), data, top);
  co_await TreeBcast(level, data, InnerBcastRadix(level, data.size()));
}

Task ReduceThroughLevels(Level level, Operands data, ReductionAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  co_await TreeReduce(level, data, InnerRadix(level, data.bytes));
  if (level.rank() == level.root()) co_await ReduceThroughLevels(level.Above(), data.Result(), top);
}

Task AllreduceThroughLevels(Level level, Operands data, ReductionAlgorithm top) {
  if (level.is_top()) co_return co_await top(level, data);
  co_await TreeReduce(level, data, InnerRadix(level, data.bytes));
  if (level.rank() == level.root()) {
    co_await AllreduceThroughLevels(level.Above(), data.Result(), top);
  }
  co_await TreeBcast(level, {data.output, data.bytes}, InnerBcastRadix(level, data.bytes));
}

}  // namespace tutti::core
