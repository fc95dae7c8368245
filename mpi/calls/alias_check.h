// One buffer as both input and output of a collective. MPI forbids that, but whether a call is
// refused depends on the library, its build and its settings. So the native MPI is asked.
#pragma once

#include <array>
#include <optional>

#include "coll/ml/call/call.h"
#include "coll/sched/scheduler.h"
#include "mpi/native.h"

namespace tutti::core::mpi {

class AliasCheck {
 public:
  explicit AliasCheck(Scheduler& scheduler) : scheduler_(scheduler) {}

  // How the native MPI refuses such a call of `count` items, or kNone.
  Fault FaultFor(Collective collective, size_t count);

 private:
  Scheduler& scheduler_;
  // Open MPI lets a single item pass.
  std::array<std::array<std::optional<Fault>, 2>, kCollectiveCount> answers_;
};

}  // namespace tutti::core::mpi
