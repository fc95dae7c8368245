#include "coll/ml/algorithms/alone.h"

#include "coll/ml/run/descriptor.h"

namespace tutti::core {
namespace {

Task Alone(Fragment& fragment) {
  const auto [source, destination] = CopyOfOneRank(fragment.descriptor().call());
  return fragment.Copy(source, destination);
}

}  // namespace

const Algorithm kAlone = {Collective::kBarrier, "alone", Alone, Cut::kNone};

}  // namespace tutti::core
