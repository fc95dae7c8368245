#include "topo/network_devices.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/path_pattern.h"
#include "base/ranges.h"
#include "base/read_file.h"

namespace tutti::core {

bool IsNearNetworkDevice(const CpuList& cpus, const std::string& classes) {
  const auto is_local = [&](const std::string& path) {
    std::string list = ReadSmallFile(path).value_or("");
    absl::StripAsciiWhitespace(&list);
    return std::ranges::includes(ParseRanges(list, kMaxCpus).value_or(CpuList()), cpus);
  };
  return std::ranges::any_of(MatchingPaths(classes + "/{infiniband,cxi}/*/device/local_cpulist"),
                             is_local);
}

}  // namespace tutti::core
