// The libraries that come with the command: the preloaded one, and the adapters and plug-ins for
// MPI.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace tutti::core {

absl::StatusOr<std::string> FindThisCommand();

// The absolute path of a library. It is found from the command's own, so an installation can be
// moved.
absl::StatusOr<std::string> FindRuntimeFile(const std::string& name);

}  // namespace tutti::core
