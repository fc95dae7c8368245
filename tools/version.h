#pragma once

#include <string>

namespace tutti::core {

// What `tutti --version` prints.
std::string DescribeVersions();

}  // namespace tutti::core
