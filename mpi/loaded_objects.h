// What else is loaded in this process, and what that means for standing in front of the host.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "mpi/entry_points.h"

namespace tutti::core::mpi {

// The file name of a loaded CUDA, ROCm or Level Zero library.
std::optional<std::string> FindGpuRuntime();

// A wrapped function that the program, or a tool ahead of the stub, defines itself. Calls to it
// would pass Tutti by. `in_stub` is any address inside the stub.
std::optional<std::string> FindShadowedEntry(const void* in_stub);

struct Replacement {
  std::string_view symbol;
  AnyFunction function;
};

// The hosts' Fortran libraries convert their arguments and then call PMPI_ functions, always or
// for some calls. This points their imports of the wrapped ones at the MPI_ names, so that the
// host's own conversions serve every binding and compiler. Other callers of PMPI_ are left alone.
// Imports of `replacements` are redirected in every object.
absl::Status RedirectFortranBindings(std::span<const Replacement> replacements);

// Points the program's imports of MPI calls at what `choose` gives for their names, unless that is
// null. This covers the Fortran libraries' imports of PMPI_ functions too.
absl::Status RedirectMpiCalls(AnyFunction (*choose)(std::string_view name));

}  // namespace tutti::core::mpi
