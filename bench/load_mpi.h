#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "bench/native_mpi.h"

namespace tutti::core {

using PluginFinder = absl::StatusOr<std::string> (*)(const std::string& file_name);

// Loads and initialises an MPI. `library` is "openmpi", "mpich" or the path of a libmpi.
absl::StatusOr<std::unique_ptr<NativeMpi>> LoadNativeMpi(const std::string& library,
                                                         PluginFinder find_plugin);

}  // namespace tutti::core
