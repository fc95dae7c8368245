#include "tools/version.h"

#include <hwloc.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/runtime_files.h"
#include "transport/ucx/library.h"

namespace tutti::core {

std::string DescribeVersions() {
  std::vector<std::string> adapters;
  if (FindRuntimeFile("libtutti_openmpi.so").ok()) adapters.emplace_back("Open MPI");
  if (FindRuntimeFile("libtutti_mpich.so").ok()) adapters.emplace_back("MPICH");
  if (FindRuntimeFile("libtutti_abi.so").ok()) adapters.emplace_back("standard ABI");
  return absl::StrFormat("tutti %s\nUCX %s\nhwloc %s\nMPI adapters: %s\n", RELEASE_VERSION,
                         LoadUcx().ok() ? ucx.ucp_get_version_string() : "not found", HWLOC_VERSION,
                         adapters.empty() ? "none" : absl::StrJoin(adapters, ", "));
}

}  // namespace tutti::core
