// Which cores lie next to the devices of a fast network. hwloc knows too, but takes long to scan
// the PCI buses.
#pragma once

#include <string>

#include "topo/affinity.h"

namespace tutti::core {

// Whether one InfiniBand, RoCE, EFA, Omni-Path or Slingshot device is local to all of `cpus`.
// `classes` is /sys/class.
bool IsNearNetworkDevice(const CpuList& cpus, const std::string& classes);

}  // namespace tutti::core
