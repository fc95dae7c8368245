#pragma once

#include <span>
#include <vector>

#include "topo/locality.h"

namespace tutti::core {

// By rank: whether the ranks of its machine cannot all run at once, by binding or by quota.
std::vector<bool> FindCrowded(std::span<const Locality> ranks);

}  // namespace tutti::core
