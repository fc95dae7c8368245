#include "mpi/obstacles.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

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

}  // namespace

// A GPU runtime may be loaded at any time, so what counts is whether one could be used.
absl::Status FindObstacle(const Settings& settings) {
  // From the environment, the preloaded library has seen this already.
  if (!settings.enable) return Error(Fault::kSystem, "the site's file has TUTTI_ENABLE=off");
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
