#include "topo/affinity.h"

#include <sched.h>

#include <array>

#include "base/error.h"
#include "base/ranges.h"

namespace tutti::core {
namespace {

// One cpu_set_t is too small for the largest machines.
using CpuMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

}  // namespace

absl::StatusOr<CpuList> AllowedCpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return ErrnoError("cannot read this process's CPU binding");
  }
  CpuList cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

absl::Status BindTo(const CpuList& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  const std::string action = "cannot bind to CPUs " + FormatRanges(cpus);
  if (sched_setaffinity(0, sizeof(mask), mask.data()) != 0) return ErrnoError(action);
  return absl::OkStatus();
}

}  // namespace tutti::core
