// The charts of a sweep.
#pragma once

#include <string>
#include <vector>

#include "bench/chart.h"
#include "bench/table.h"

namespace tutti::core {

// Latency; then the speed-up over the MPI, or else over the default, or else the bandwidth.
// None for a barrier, which has no sizes.
std::vector<Chart> ChartsOf(const Section& section, const Machine& machine);

// The latency charts of all sections, as one image.
std::string FormatSvg(const Results& results);

}  // namespace tutti::core
