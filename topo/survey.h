// Finds out where the ranks of a job run: each surveys itself, and all lay out the same answers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/settings.h"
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

}  // namespace tutti::core
