// The native MPI. The adapter calls PMPI_ functions for its own needs, and passes the program's
// calls on through CallNative. Both lead straight to the native library (mpi/preload/redirect.h).
#pragma once

#include <mpi.h>

#include <cstddef>

#include "absl/status/status.h"
#include "base/error.h"
#include "mpi/preload/entry_points.h"

namespace tutti::core::mpi {

// Known only at run time, since any implementation may stand behind the standard ABI.
inline bool native_is_open_mpi = false;

// The preloaded library's tables.
inline FunctionTable* targets = nullptr;
inline const FunctionTable* native_functions = nullptr;

template <class... Arguments>
int CallIn(const FunctionTable& table, Entry entry, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(table[static_cast<size_t>(entry)])(arguments...);
}

template <class... Arguments>
int CallNative(Entry entry, Arguments... arguments) {
  return CallIn(*native_functions, entry, arguments...);
}

// From now on the program's calls of `entry` come to `function`.
template <class Function>
void SetTarget(Entry entry, Function* function) {
  (*targets)[static_cast<size_t>(entry)] = reinterpret_cast<AnyFunction>(function);
}

inline bool NativeHas(Entry entry) {
  return (*native_functions)[static_cast<size_t>(entry)] != nullptr;
}

// Calls the communicator's error handler, without the engine lock, and returns the error's class.
[[gnu::cold]] int Raise(MPI_Comm comm, const absl::Status& error);

[[gnu::cold]] absl::Status NullArgument(const char* call);

// For a code that the native MPI returned from a call that should not fail.
absl::Status NativeStatus(int code, const char* call);

}  // namespace tutti::core::mpi
