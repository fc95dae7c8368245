// The first exchanges of a job: each rank introduces itself, and all learn what they need to know.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/settings.h"
#include "coll/ml/tuning/selection.h"
#include "topo/layout.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// What one rank has, or every rank of a job.
struct Abilities {
  bool progress_thread = false;
  bool fabric_suits_ucx = false;
  bool native_hook = false;
  bool native_thread_multiple = false;
};

struct JobFacts {
  Layout layout;
  Abilities abilities;
  std::string leader_address;  // For this rank's HostLink.
};

// `survey` is SurveySelf's, and `address` that of the rank's HostLink.
std::string Introduce(const Settings& settings, std::span<const Rule> tuning,
                      const std::string& survey, const std::string& address, Abilities abilities);

// Checks that the ranks agree, and finds their hosts. In a second exchange, the first rank of each
// host describes its hardware, unless that is pretended. Fails on all ranks or on none.
absl::StatusOr<JobFacts> MeetRanks(OutOfBand& out_of_band, const Settings& settings,
                                   const absl::StatusOr<std::string>& introduction);

}  // namespace tutti::core
