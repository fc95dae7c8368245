// A barrier in which every rank reports to rank 0, which can so name those that have not come.
#pragma once

#include <chrono>

#include "group.h"

namespace tutti_torch {

// If it fails, so does the group. `names_all`: and not only the first rank that is missing.
void MonitoredBarrier(Group& group, std::chrono::milliseconds timeout, bool names_all);

}  // namespace tutti_torch
