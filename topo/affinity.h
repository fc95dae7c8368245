// The CPUs on which the calling thread may run.
#pragma once

#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

// The kernel's numbers, in rising order and below kMaxCpus.
using CpuList = std::vector<int>;
inline constexpr int kMaxCpus = 1 << 15;

absl::StatusOr<CpuList> AllowedCpus();

// Threads and programs that the calling thread starts later inherit the binding.
absl::Status BindTo(const CpuList& cpus);

}  // namespace tutti::core
