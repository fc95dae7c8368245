#include "bench/load_mpi.h"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

std::vector<std::string> FileNamesOf(const std::string& library) {
  if (Normalized(library) == "openmpi") return {"libmpi.so.40"};
  if (Normalized(library) == "mpich") return {"libmpi.so.12", "libmpich.so.12"};
  return {library};
}

// Globally, so that the plug-in's undefined symbols find it.
absl::StatusOr<void*> OpenLibrary(const std::string& library) {
  std::string reasons;
  for (const std::string& name : FileNamesOf(library)) {
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL)) return handle;
    absl::StrAppend(&reasons, dlerror(), "; ");
  }
  return Error(Fault::kArgument,
               "--mpi: " + reasons + "give openmpi, mpich or the path of an MPI's shared library");
}

absl::StatusOr<std::string> PluginFor(void* handle, const std::string& library) {
  if (dlsym(handle, "ompi_mpi_comm_world") != nullptr) return "libtutti_bench_openmpi.so";
  if (dlsym(handle, "MPIR_Dup_fn") != nullptr) return "libtutti_bench_mpich.so";
  return Error(Fault::kArgument,
               "--mpi: " + library + " is of neither the Open MPI nor the MPICH family");
}

}  // namespace

absl::StatusOr<std::unique_ptr<NativeMpi>> LoadNativeMpi(const std::string& library,
                                                         PluginFinder find_plugin) {
  // A site may preload Tutti into every process, and it would then race against itself.
  setenv("TUTTI_ENABLE", "off", 1);
  const absl::StatusOr<void*> handle = OpenLibrary(library);
  unsetenv("TUTTI_ENABLE");
  if (!handle.ok()) return handle.status();
  const absl::StatusOr<std::string> name = PluginFor(*handle, library);
  const absl::StatusOr<std::string> path = name.ok() ? find_plugin(*name) : name;
  if (!path.ok()) return path.status();
  void* plugin = dlopen(path->c_str(), RTLD_NOW);
  void* start = plugin == nullptr ? nullptr : dlsym(plugin, "TuttiStartNativeMpi");
  if (start == nullptr) return Error(Fault::kSystem, dlerror());
  return std::unique_ptr<NativeMpi>(reinterpret_cast<decltype(&TuttiStartNativeMpi)>(start)());
}

}  // namespace tutti::core
