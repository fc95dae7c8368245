#include "coll/ml/algorithms/level_scan.h"

#include "coll/ml/algorithms/trees.h"
#include "coll/ml/run/composition.h"

namespace tutti::core {
namespace {

// These two leave in data.output what the members before this one come to, unless there are none.
// The input lies apart from it.

Task PrefixByChain(Level level, Operands data) {
  Step step(level.scheduler());
  if (level.rank() > 0) level.Receive(step, level.rank() - 1, {data.output, data.bytes});
  co_await step;
  if (level.rank() + 1 == level.size()) co_return;
  const PooledBytes sum = level.fragment().Scratch(data.bytes);
  if (level.rank() > 0)
    co_await level.fragment().Combine(data.output, data.input, sum.data(), data.bytes);
  level.Send(step, level.rank() + 1, {level.rank() > 0 ? sum.data() : data.input, data.bytes},
             Flow::kOneWay);
  co_await step;
}

Task PrefixByDoubling(Level level, Operands data) {
  const PooledBytes sum = level.fragment().Scratch(data.bytes);
  const std::byte* inclusive = data.input;
  Step step(level.scheduler());
  for (int distance = 1; distance < level.size(); distance *= 2) {
    const int from = level.rank() - distance;
    if (level.rank() + distance < level.size()) {
      level.Send(step, level.rank() + distance, {inclusive, data.bytes}, Flow::kBothWays);
    }
    if (from >= 0) {
      distance == 1 ? level.Receive(step, from, {data.output, data.bytes})
                    : level.ReceiveAndCombine(step, from, data.Result());
    }
    co_await step;
    if (from < 0 || level.rank() + 2 * distance >= level.size()) continue;
    co_await level.fragment().Combine(data.output, data.input, sum.data(), data.bytes);
    inclusive = sum.data();
  }
}

// The same over all ranks before this member's subtree.
Task Prefix(Level level, Operands data) {
  if (level.choice().algorithm == LevelAlgorithm::kChain) {
    co_await PrefixByChain(level, data);
  } else {
    co_await PrefixByDoubling(level, data);
  }
  if (level.is_top()) co_return;
  const PooledBytes total = level.fragment().Scratch(data.bytes);
  const PooledBytes earlier = level.fragment().Scratch(data.bytes);
  co_await TreeReduce(level, {data.input, total.data(), data.bytes}, level.choice().radix);
  if (level.rank() == level.root())
    co_await Prefix(level.Above(), {total.data(), earlier.data(), data.bytes});
  if (level.Under(0, 1).first == 0) co_return;
  co_await TreeBcast(level, {earlier.data(), data.bytes}, level.choice().radix);
  level.fragment().EndFanOut();
  if (level.rank() == 0) co_return CopyBytes(data.output, earlier.data(), data.bytes);
  co_await level.fragment().Combine(earlier.data(), data.output, data.output, data.bytes);
}

Task ScanOperands(Fragment& fragment, Operands data) {
  const PooledBytes prefix = fragment.Scratch(data.bytes);
  co_await Prefix(Level::Innermost(fragment, kNoRoot), {data.input, prefix.data(), data.bytes});
  const bool is_first = fragment.descriptor().team().rank() == 0;
  if (fragment.descriptor().call().collective == Collective::kExscan) {
    if (!is_first) CopyBytes(data.output, prefix.data(), data.bytes);
  } else if (!is_first) {
    co_await fragment.Combine(prefix.data(), data.input, data.output, data.bytes);
  } else if (data.input != data.output) {
    CopyBytes(data.output, data.input, data.bytes);
  }
}

}  // namespace

Task ScanByLevels(Fragment& fragment) {
  return OnOperands(fragment, fragment.Window(ReductionInput(fragment.descriptor().call()).Whole()),
                    OutputOfScan(fragment),
                    [&fragment](const Operands& data) { return ScanOperands(fragment, data); });
}

}  // namespace tutti::core
