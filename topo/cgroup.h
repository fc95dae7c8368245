// CPU quotas of control groups, version 1 or 2.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tutti::core {

struct CpuQuota {
  uint64_t group;  // The same for all processes of a machine, whatever their namespaces.
  uint64_t cpus;   // Rounded down.
};

// The quotas of a process's groups and their ancestors, as far as those can be read.
// `process` is its folder in /proc.
std::vector<CpuQuota> ReadCpuQuotas(const std::string& process);

}  // namespace tutti::core
