#include "mpi/obstacles.h"

#include <dlfcn.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/loaded_object.h"
#include "base/path_pattern.h"

namespace tutti::core::mpi {
namespace {

struct GpuKind {
  const char* name;
  const char* devices;
  const char* driver;                  // The library through which alone its memory is reached.
  std::array<const char*, 2> queries;  // The native MPI's, for whether it takes such buffers.
  // An MPI that cannot be asked may still move them. But most machines have a render node, and
  // only an MPI that can be asked knows Level Zero.
  bool assumed;
};

constexpr std::array<GpuKind, 3> kGpuKinds = {{
    {"CUDA", "/dev/{nvidiactl,dxg,nvmap}", "libcuda.so", {"MPIX_Query_cuda_support"}, true},
    {"ROCm",
     "/dev/kfd",
     "libhsa-runtime64.so",
     {"MPIX_Query_rocm_support", "MPIX_Query_hip_support"},
     true},
    {"Level Zero", "/dev/dri/renderD*", "libze_loader.so", {"MPIX_Query_ze_support"}, false},
}};

bool NativeTakesBuffersOf(const GpuKind& kind) {
  // A query speaks for the MPI's own code, and not for the UCX, libfabric or PSM below it. Those
  // load the driver in MPI_Init if they can move its buffers.
  if (LoadedObject::Any([&](LoadedObject& object) { return object.NameStartsWith(kind.driver); })) {
    return true;
  }
  for (const char* name : kind.queries) {
    void* query = name == nullptr ? nullptr : dlsym(RTLD_DEFAULT, name);
    if (query != nullptr) return reinterpret_cast<int (*)()>(query)() != 0;
  }
  return kind.assumed;
}

bool NativeToleratesFaults() {
  if (const void* enabled = dlsym(RTLD_DEFAULT, "ompi_ftmpi_enabled")) {
    return *static_cast<const bool*>(enabled);
  }
  const char* text = std::getenv("MPIR_CVAR_ENABLE_FT");
  bool enabled = false;
  return text != nullptr && absl::SimpleAtob(text, &enabled) && enabled;
}

// A program that was started through a link goes by both names.
bool ListsThisProgram(const std::vector<std::string>& patterns) {
  std::error_code error;
  const std::filesystem::path file = std::filesystem::read_symlink("/proc/self/exe", error);
  const std::array<std::string, 4> names = {program_invocation_short_name, program_invocation_name,
                                            file.filename(), file};
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const bool is_path = pattern.find('/') != std::string::npos;
    return std::ranges::any_of(names, [&](const std::string& name) {
      return is_path == (name.find('/') != std::string::npos) &&
             fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  });
}

}  // namespace

absl::Status FindExclusion(const Settings& settings) {
  // From the environment, the preloaded library has seen this already.
  if (!settings.enable) return Error(Fault::kSystem, "the site's file has TUTTI_ENABLE=off");
  const std::string program = program_invocation_short_name;
  if (ListsThisProgram(settings.skip_programs))
    return Error(Fault::kSystem, program + " is listed in TUTTI_SKIP_PROGRAMS");
  if (settings.programs.empty() || ListsThisProgram(settings.programs)) return absl::OkStatus();
  return Error(Fault::kSystem, program + " is not listed in TUTTI_PROGRAMS");
}

// A GPU runtime may be loaded at any time, so what counts is whether one could be used.
absl::Status FindObstacle(const Settings& settings) {
  if (absl::Status exclusion = FindExclusion(settings); !exclusion.ok()) return exclusion;
  for (const GpuKind& kind : kGpuKinds) {
    if (settings.allow_gpu || !AnyPathMatches(kind.devices) || !NativeTakesBuffersOf(kind))
      continue;
    return Error(Fault::kSystem,
                 absl::StrCat("this MPI may be given ", kind.name,
                              " buffers, which Tutti cannot read (TUTTI_ALLOW_GPU=1 says that "
                              "collectives get none)"));
  }
  if (!NativeToleratesFaults()) return absl::OkStatus();
  return Error(Fault::kSystem, "this MPI outlives the death of a rank, and Tutti does not");
}

}  // namespace tutti::core::mpi
