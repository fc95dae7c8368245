// Which CPUs each package, NUMA node and cache of a machine has. Reading that takes some 28 files
// for each CPU, so one rank of a host does it for all.
#pragma once

#include <string>
#include <vector>

#include "topo/affinity.h"
#include "topo/place.h"

namespace tutti::core {

struct CpuMap {
  static CpuMap Decode(const std::string& bytes);
  std::string Encode() const;

  // The host is left 0.
  Place PlaceOf(const CpuList& binding) const;

  std::vector<CpuList> packages;
  std::vector<CpuList> numa_nodes;
  std::vector<CpuList> caches;  // Those of the last level.
};

}  // namespace tutti::core
