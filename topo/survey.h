// Finds out where the ranks of a job run: each surveys itself, and all lay out the same answers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "topo/affinity.h"
#include "topo/layout.h"

namespace tutti::core {

// This process's machine, binding and CPU quota, as bytes to give to the other ranks.
absl::StatusOr<std::string> SurveySelf(const Settings& settings);

// surveys[r] came from rank r. Applies TUTTI_TOPOLOGY and TUTTI_NODE_MAP.
absl::StatusOr<Layout> LayOut(const Settings& settings, std::span<const std::string> surveys);

// The CPUs for each of `ranks` local ranks: rank r gets the r-th core that this process may use.
// If the ranks outnumber those cores, each gets them all.
absl::StatusOr<std::vector<CpuList>> LocalBindings(int ranks);

// The layout of local ranks that are bound as LocalBindings says. A pretend host is crowded only if
// its ranks outnumber its pretend CPUs.
absl::StatusOr<Layout> LayOutLocally(const Settings& settings, int ranks);

}  // namespace tutti::core
