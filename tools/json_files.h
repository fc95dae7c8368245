#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

// The named files, and the *.json files in the named folders, each once. Unless `output` is empty,
// it must be writable and none of them.
absl::StatusOr<std::vector<std::string>> ListJsonFiles(const std::vector<std::string>& paths,
                                                       const std::string& output);

}  // namespace tutti::core
