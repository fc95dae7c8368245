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
extern const char* native_library;  // Its soname.

// For a moment when libraries have been relocated, and their constructors have not run yet.
// `newest` is an address in one of them. True if it has now found the native MPI, and filled the
// tables.
bool RedirectLoadedObjects(const void* newest);

}  // namespace tutti::core::mpi
