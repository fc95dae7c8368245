#include "coll/ml/algorithms/ring_allreduce.h"

namespace tutti::core {
namespace {

// `share` may be negative; it counts round the ring.
Operands ShareOf(const Level& level, const Operands& data, int share) {
  const auto members = static_cast<size_t>(level.size());
  const size_t unit = level.fragment().descriptor().unit_bytes();
  const auto start = [&](size_t index) { return data.bytes / unit * index / members * unit; };
  const size_t index = (share + members) % members;
  return data.Part(start(index), start(index + 1) - start(index));
}

int Next(const Level& level) { return (level.rank() + 1) % level.size(); }
int Previous(const Level& level) { return (level.rank() + level.size() - 1) % level.size(); }

// Leaves each member with the share of its own number finished.
Task CombineRoundTheRing(Level level, Operands data) {
  Step step(level.scheduler());
  for (int turn = 1; turn < level.size(); ++turn) {
    const Operands leaving = ShareOf(level, turn == 1 ? data : data.Result(), level.rank() - turn);
    level.Send(step, Next(level), {leaving.input, leaving.bytes}, Flow::kBothWays);
    level.ReceiveAndCombine(step, Previous(level), ShareOf(level, data, level.rank() - turn - 1));
    co_await step;
  }
}

Convertor Finished(const Level& level, const Operands& data, int share) {
  const Operands part = ShareOf(level, data, share);
  return {part.output, part.bytes};
}

}  // namespace

Task RingAllreduce(Level level, Operands data) {
  co_await CombineRoundTheRing(level, data);
  Step step(level.scheduler());
  for (int turn = 1; turn < level.size(); ++turn) {
    level.Send(step, Next(level), Finished(level, data, level.rank() - turn + 1), Flow::kBothWays);
    level.Receive(step, Previous(level), Finished(level, data, level.rank() - turn));
    co_await step;
  }
}

Task RingReduce(Level level, Operands data) {
  co_await CombineRoundTheRing(level, data);
  Step step(level.scheduler());
  if (level.rank() != level.root()) {
    level.Send(step, level.root(), Finished(level, data, level.rank()), Flow::kOneWay);
  } else {
    for (int member = 0; member < level.size(); ++member) {
      if (member != level.rank()) level.Receive(step, member, Finished(level, data, member));
    }
  }
  co_await step;
}

}  // namespace tutti::core
