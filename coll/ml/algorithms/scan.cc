#include "coll/ml/algorithms/scan.h"

#include "coll/ml/run/composition.h"

namespace tutti::core {
namespace {

// Over the ranks from `first` on.
Task Doubling(Peers peers, Operands data, int first) {
  const PooledBytes scratch = peers.fragment().Scratch(data.bytes);
  Step step(peers.scheduler());
  const std::byte* partial = data.input;
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    if (peers.rank() + distance < peers.size()) {
      peers.Send(step, peers.rank() + distance, {partial, data.bytes}, Flow::kBothWays);
    }
    if (peers.rank() - distance >= first) {
      std::byte* sum = partial == data.output ? scratch.data() : data.output;
      peers.ReceiveAndCombine(step, peers.rank() - distance, {partial, sum, data.bytes});
      partial = sum;
    }
    co_await step;
  }
  if (partial != data.output) CopyBytes(data.output, partial, data.bytes);
}

Task ShiftThenScan(Peers peers, Operands data) {
  const PooledBytes shifted = peers.fragment().Scratch(data.bytes);
  Step step(peers.scheduler());
  if (peers.rank() + 1 < peers.size()) {
    peers.Send(step, peers.rank() + 1, {data.input, data.bytes}, Flow::kBothWays);
  }
  if (peers.rank() > 0) peers.Receive(step, peers.rank() - 1, {shifted.data(), data.bytes});
  co_await step;
  if (peers.rank() > 0) co_await Doubling(peers, {shifted.data(), data.output, data.bytes}, 1);
}

}  // namespace

Task DoublingScan(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Peers peers(fragment);
  const bool inclusive = call.collective == Collective::kScan;
  return OnOperands(fragment, fragment.Window(ReductionInput(call).Whole()), OutputOfScan(fragment),
                    [=](const Operands& data) {
                      return inclusive ? Doubling(peers, data, 0) : ShiftThenScan(peers, data);
                    });
}

}  // namespace tutti::core
