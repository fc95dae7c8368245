// Puts Tutti below the MPI_ and PMPI_ names, as a part of the native MPI.
//
// As soon as the native library is loaded, its exported symbols for the entry points are changed to
// lead to jumps through `targets`, and so are the references that were bound already. A preloaded
// definition would not do: it would hide tools, and offer names that this MPI lacks. The library's
// own references, such as those of its file I/O, stay bound to its own functions.
#pragma once

#include "mpi/preload/entry_points.h"

namespace tutti::core::mpi {

extern FunctionTable targets asm("tutti_targets");
extern FunctionTable native_functions;
extern const char* native_library;  // Its path.

// What tells the families apart, whatever a library's file is called.
inline constexpr const char* kOpenMpiHallmark = "ompi_mpi_comm_world";
inline constexpr const char* kMpichHallmark = "MPIR_Dup_fn";
inline constexpr const char* kStandardAbiQuery = "PMPI_Abi_get_version";

enum class Redirection : uint8_t {
  kNothingNew,
  kFoundMpi,   // And filled the tables.
  kForbidden,  // The kernel does not let its symbols be changed, and none has been.
};

template <class... Arguments>
int CallNative(Entry entry, Arguments... arguments) {
  const AnyFunction function = native_functions[static_cast<size_t>(entry)];
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// For a moment when libraries have been relocated, and their constructors have not run yet.
// `newest` is an address in one of them.
Redirection RedirectLoadedObjects(const void* newest);

}  // namespace tutti::core::mpi
