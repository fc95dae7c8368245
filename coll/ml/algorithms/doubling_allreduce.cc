#include "coll/ml/algorithms/doubling_allreduce.h"

#include <bit>

#include "coll/ml/run/composition.h"

namespace tutti::core {
namespace {

Task Doubling(Level level, Operands data) {
  Step step(level.scheduler());
  const std::byte* partial = data.input;
  PooledBytes spare;
  for (int distance = 1; distance < level.size(); distance *= 2) {
    const int partner = level.rank() ^ distance;
    level.Send(step, partner, {partial, data.bytes}, Flow::kBothWays);
    std::byte* sum = data.output;
    if (sum == partial && !step.met()) {  // The send is still reading it.
      spare = level.fragment().Scratch(data.bytes);
      sum = spare.data();
    }
    level.ReceiveAndCombine(step, partner, {partial, sum, data.bytes});
    co_await step;
    partial = sum;
  }
  if (partial != data.output) CopyBytes(data.output, partial, data.bytes);
}

Task HalvingFrom(Level level, Operands data, int distance) {
  const int partner = level.rank() ^ distance;
  const size_t unit = level.fragment().descriptor().unit_bytes();
  const size_t middle = data.bytes / unit / 2 * unit;
  Operands mine = data.Part(0, middle);
  Operands theirs = data.Part(middle, data.bytes - middle);
  if (partner < level.rank()) std::swap(mine, theirs);

  Step step(level.scheduler());
  level.Send(step, partner, {theirs.input, theirs.bytes}, Flow::kBothWays);
  level.ReceiveAndCombine(step, partner, mine);
  co_await step;
  if (2 * distance < level.size()) co_await HalvingFrom(level, mine.Result(), 2 * distance);
  level.Send(step, partner, {mine.output, mine.bytes}, Flow::kResults);
  level.Receive(step, partner, {theirs.output, theirs.bytes});
  co_await step;
}

Task Halving(Level level, Operands data) { return HalvingFrom(level, data, 1); }

// Seven members become four: (0 1) (2 3) (4 5) 6. The odd one of a pair sits out.
[[gnu::noinline]] Task WithPairsFolded(Level level, Operands data, ReductionAlgorithm core) {
  const int pairs = level.size() - static_cast<int>(std::bit_floor(unsigned(level.size())));
  if (level.rank() >= 2 * pairs) co_return co_await core(level.WithPairsFolded(pairs), data);
  const int mate = level.rank() ^ 1;
  Step step(level.scheduler());
  if (mate < level.rank()) {
    level.Send(step, mate, {data.input, data.bytes}, Flow::kOneWay);
    co_await step;
    level.Receive(step, mate, {data.output, data.bytes});
  } else {
    level.ReceiveAndCombine(step, mate, data);
    co_await step;
    co_await core(level.WithPairsFolded(pairs), data.Result());
    level.Send(step, mate, {data.output, data.bytes}, Flow::kOneWay);
  }
  co_await step;
}

template <ReductionAlgorithm kCore>
Task ForAnySize(const Level& level, const Operands& data) {
  if ((level.size() & (level.size() - 1)) == 0) return kCore(level, data);
  return WithPairsFolded(level, data, kCore);
}

}  // namespace

[[gnu::hot, gnu::flatten]] Task RecursiveDoubling(Level level, Operands data) {
  return ForAnySize<Doubling>(level, data);
}

Task HalvingDoubling(Level level, Operands data) { return ForAnySize<Halving>(level, data); }

}  // namespace tutti::core
