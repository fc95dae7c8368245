// Finds out where the ranks of a job run: each surveys itself, and all lay out the same answers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "topo/affinity.h"
#include "topo/place.h"

namespace tutti::core {

struct Layout {
  std::vector<Place> places;            // By rank. Hosts count from 0 in order of lowest rank.
  std::vector<std::string> host_names;  // By host.
  // By rank: the ranks on its real machine outnumber the cores that they may use, by binding or
  // by cgroup quota. Pretend hosts and namespaces on one machine count together where they can.
  std::vector<bool> crowded;
};

// This process's machine, binding and CPU quota, as bytes to give to the other ranks.
absl::StatusOr<std::string> SurveySelf(const Settings& settings);

// surveys[r] came from rank r. Applies TUTTI_TOPOLOGY and TUTTI_NODE_MAP.
absl::StatusOr<Layout> LayOut(const Settings& settings, std::span<const std::string> surveys);

// The CPUs for each of `ranks` local ranks: rank r gets the r-th core that this process may use.
// If the ranks outnumber those cores, each gets them all.
absl::StatusOr<std::vector<CpuList>> LocalBindings(int ranks);

// The layout of local ranks that are bound as LocalBindings says.
absl::StatusOr<Layout> LayOutLocally(const Settings& settings, int ranks);

}  // namespace tutti::core
