// Finds out where the ranks of a job run: each surveys itself, the first of each host also the
// hardware, and one lays out the answers.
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

// This machine's CpuMap, as bytes likewise.
absl::StatusOr<std::string> SurveyHardware();

// surveys[r] came from rank r, and so did hardware[r] if that is the first rank of a host. Without
// `hardware`, ranks are told apart only by host. Applies TUTTI_TOPOLOGY and TUTTI_NODE_MAP.
absl::StatusOr<Layout> LayOut(const Settings& settings, std::span<const std::string> surveys,
                              std::span<const std::string> hardware = {});

// The CPUs for each of `ranks` local ranks: rank r gets the r-th core that this process may use.
// If the ranks outnumber those cores, each gets them all.
absl::StatusOr<std::vector<CpuList>> LocalBindings(int ranks);

// The layout of local ranks that are bound as LocalBindings says. A pretend host is crowded only if
// its ranks outnumber its pretend CPUs.
absl::StatusOr<Layout> LayOutLocally(const Settings& settings, int ranks);

}  // namespace tutti::core
