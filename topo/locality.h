// What one rank tells the others about where it runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topo/affinity.h"
#include "topo/cgroup.h"

namespace tutti::core {

struct Locality {
  std::string host_name;
  std::string boot_id;            // Containers on one machine have the same.
  std::string network_namespace;  // Ranks hand over shared memory through an abstract socket.
  bool near_network = false;      // As in Place.
  CpuList cpus;
  std::vector<CpuQuota> quotas;
};

std::string Encode(const Locality& locality);
std::optional<Locality> DecodeLocality(const std::string& bytes);

}  // namespace tutti::core
