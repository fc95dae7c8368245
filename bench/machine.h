#pragma once

#include <string>

#include "base/settings.h"
#include "bench/results.h"
#include "topo/survey.h"

namespace tutti::core {

// All but the software and the MPI, which the caller knows.
Machine DescribeMachine(const Settings& settings, const Layout& layout);

}  // namespace tutti::core
