#include "coll/ml/algorithms/alone.h"

#include "coll/ml/run/composition.h"

namespace tutti::core {
namespace {

Task Alone(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  if (call.collective == Collective::kReduceScatter ||
      call.collective == Collective::kReduceScatterBlock) {
    return fragment.Copy(fragment.Window(ReductionInput(call).Block(0)),
                         fragment.Window(fragment.descriptor().ReductionShare()));
  }
  if (call.in_place || call.collective == Collective::kBarrier ||
      call.collective == Collective::kBcast || call.collective == Collective::kExscan) {
    return {};
  }
  const Buffer input = Reduces(call.collective) ? ReductionInput(call) : call.send;
  return fragment.Copy(fragment.Window(input.Block(0)), fragment.Window(call.receive.Block(0)));
}

}  // namespace

const Algorithm kAlone = {Collective::kBarrier, "alone", Alone, Cut::kNone};

}  // namespace tutti::core
