#include "coll/ml/algorithms/direct_allreduce.h"

namespace tutti::core {

Task DirectAllreduce(Level level, Operands data) {
  const PooledBytes inputs = level.fragment().Scratch(level.size() * data.bytes);
  const auto input_of = [&](int member) { return inputs.data() + member * data.bytes; };
  CopyBytes(input_of(level.rank()), data.input, data.bytes);
  Step step(level.scheduler());
  for (int member = 0; member < level.size(); ++member) {
    if (member == level.rank()) continue;
    level.Send(step, member, {input_of(level.rank()), data.bytes}, Flow::kBothWays);
  }
  for (int member = 0; member < level.size(); ++member) {
    if (member != level.rank()) level.Receive(step, member, {input_of(member), data.bytes});
  }
  co_await step;
  const std::byte* partial = input_of(0);
  for (int member = 1; member < level.size(); ++member) {
    co_await level.fragment().Combine(partial, input_of(member), data.output, data.bytes);
    partial = data.output;
  }
}

}  // namespace tutti::core
