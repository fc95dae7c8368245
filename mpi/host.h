// The host MPI. The adapter calls PMPI_ functions for its own needs, and passes the program's calls
// on through Next, so that a profiler behind Tutti sees those that the host serves.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "base/error.h"
#include "mpi/entry_points.h"

namespace tutti::core::mpi {

#ifdef OPEN_MPI
inline constexpr bool kOpenMpi = true;
#else
inline constexpr bool kOpenMpi = false;
#endif

// The stub's tables.
inline FunctionTable* targets = nullptr;
inline const FunctionTable* next_definitions = nullptr;
inline std::span<const std::byte> jumps;

template <class... Arguments>
int Next(Entry entry, Arguments... arguments) {
  const AnyFunction function = (*next_definitions)[static_cast<size_t>(entry)];
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// From now on the program's calls of `entry` come to `function`, if the host has such a call.
template <class Function>
void Serve(Entry entry, Function* function) {
  const auto index = static_cast<size_t>(entry);
  if ((*next_definitions)[index] == nullptr) return;
  (*targets)[index] = reinterpret_cast<AnyFunction>(function);
}

// Calls the communicator's error handler, outside a Visit, and returns the error's class.
[[gnu::cold]] int Raise(MPI_Comm comm, const absl::Status& error);

[[gnu::cold]] absl::Status NullArgument(const char* call);

// For a code that the host returned from a call that should not fail.
absl::Status HostStatus(int code, const char* call);

}  // namespace tutti::core::mpi
