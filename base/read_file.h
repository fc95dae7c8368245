#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace tutti::core {

// A regular file of at most 16 MiB, which may be one of the kernel's that state no size.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

}  // namespace tutti::core
