#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/read_file.h"

namespace tutti::core {

// The number in a line of /proc/PROCESS/status, or 0.
inline uint64_t StatusField(const std::string& process, const std::string& name) {
  const std::string status = ReadSmallFile("/proc/" + process + "/status").value_or("");
  const size_t line = status.find("\n" + name + ":");
  return line == status.npos ? 0 : std::strtoull(&status[line + name.size() + 2], nullptr, 10);
}

}  // namespace tutti::core
