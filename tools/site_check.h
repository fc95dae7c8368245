// Finds what would keep Tutti from serving a job on this host, without starting one.
#pragma once

#include <string>
#include <vector>

#include "base/site_file.h"

namespace tutti::core {

struct Findings {
  std::vector<std::string> faults;
  std::vector<std::string> warnings;  // Also of what may fail for other users or other jobs.
};

// The site's file, and the files, folders and CPU that the settings name.
Findings CheckSettings(const LoadedSettings& loaded);

}  // namespace tutti::core
