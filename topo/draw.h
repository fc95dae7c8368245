#pragma once

#include <span>
#include <string>

#include "topo/place.h"
#include "topo/tree.h"

namespace tutti::core {

// A line for each group, and one for the ranks that hang directly under a group with subgroups:
//
//   network: ranks 0-4
//   |- host ash, numa 0: ranks 0-3
//   |  |- cache 0: ranks 0-1
//   |  `- cache 1: ranks 2-3
//   `- host elm: rank 4
std::string DrawTree(const Tree& tree, std::span<const Place> places,
                     std::span<const std::string> host_names);

}  // namespace tutti::core
