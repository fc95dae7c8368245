// Runs a plan on a job's ranks.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/native_mpi.h"
#include "bench/plan.h"
#include "bench/results.h"
#include "comm/engine.h"

namespace tutti::core {

struct Sweep {
  Plan plan;
  int rounds = 1;
  NativeMpi* mpi = nullptr;
  // Called before each case that this rank takes part in, with the number of all cases.
  std::function<void(const Case& next, size_t done, size_t all)> report_progress;
};

// Collective. Rank 0 gets all the rows. Ranks that a case leaves out wait in a barrier.
absl::StatusOr<std::vector<Row>> RunSweep(Engine& engine, const Sweep& sweep);

}  // namespace tutti::core
