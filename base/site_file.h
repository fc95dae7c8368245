// The file in which a site gives its defaults for the settings.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

// Returns its NAME=VALUE pairs, each of which is valid. A name that is no setting gets a warning.
absl::StatusOr<std::vector<std::string>> ReadSiteFile(const std::string& path,
                                                      std::vector<std::string>* warnings);

}  // namespace tutti::core
