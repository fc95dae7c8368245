// The constants of a fabric, as the times of a sweep show them.
#pragma once

#include <optional>
#include <span>

#include "bench/results.h"
#include "coll/ml/plan/network_plan.h"

namespace tutti::core {

// The link whose planned times are nearest to those of the default rows between hosts. Nothing
// unless those have both small and large calls, on ranks with cores of their own.
std::optional<Link> FitLink(std::span<const Row> rows);

}  // namespace tutti::core
