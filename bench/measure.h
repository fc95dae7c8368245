#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/contender.h"
#include "bench/results.h"
#include "bench/workload.h"
#include "comm/communicator.h"

namespace tutti::core {

// Times and verifies one workload with each contender. They alternate within each round, so that a
// change in the machine's load or clock hits all alike. Collective; all ranks get the same answer.
absl::StatusOr<std::vector<Timing>> MeasureSideBySide(Communicator& team, Workload& workload,
                                                      std::span<Contender* const> contenders,
                                                      int rounds);

// Replaces each value by the largest that any rank has there. Collective.
absl::Status TakeLargest(Communicator& team, std::span<double> values);

}  // namespace tutti::core
