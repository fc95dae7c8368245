#include "coll/ml/algorithms/multiplying_allreduce.h"

namespace tutti::core {
namespace {

// Leaves the reduction over `members` in data.output.
Task Multiply(Level level, Operands data, Interval members) {
  const Partition runs(members, level.choice().radix);
  int own = 0;
  while (!runs[own].Contains(level.rank())) ++own;
  if (runs[own].size() > 1) {
    co_await Multiply(level, data, runs[own]);
    data = data.Result();
  }

  const PooledBytes results = level.fragment().Scratch(runs.size() * data.bytes);
  const auto result_of = [&](int run) {
    return Convertor(results.data() + run * data.bytes, data.bytes);
  };
  CopyBytes(result_of(own).data(), data.input, data.bytes);
  const int place = level.rank() - runs[own].first;
  Step step(level.scheduler());
  for (int distance = 1; distance < runs.size(); ++distance) {
    const Interval run = runs[(own + distance) % runs.size()];
    for (int member = run.first + place; member < run.end; member += runs[own].size()) {
      level.Send(step, member, result_of(own), Flow::kBothWays);
    }
  }
  for (int run = 0; run < runs.size(); ++run) {
    if (run != own) level.Receive(step, runs[run].first + place % runs[run].size(), result_of(run));
  }
  co_await step;
  for (int run = 1; run < runs.size(); ++run) {
    co_await level.fragment().Combine(run == 1 ? results.data() : data.output,
                                      result_of(run).data(), data.output, data.bytes);
  }
}

}  // namespace

Task RecursiveMultiplying(Level level, Operands data) {
  return Multiply(level, data, {0, level.size()});
}

}  // namespace tutti::core
