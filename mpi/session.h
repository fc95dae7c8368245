// The drop-in's state, from MPI_Init to MPI_Finalize.
//
// The engine's gate guards it too: unless a comment says otherwise, the parts are used during a
// Visit, and step outside for each call to the host. They are made and destroyed outside one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/block_pool.h"
#include "mpi/communicators.h"
#include "mpi/datatypes.h"
#include "mpi/duplications.h"
#include "mpi/host_completion.h"
#include "mpi/loaded_objects.h"
#include "mpi/operations.h"
#include "mpi/tokens.h"

namespace tutti::core::mpi {

// How often the program has made one call.
struct Usage {
  uint64_t engine = 0;
  uint64_t host = 0;
};

struct alignas(kCacheLine) Session {
  // `quiet` is a private copy of the world, on which errors return.
  Session(Engine& started, MPI_Comm quiet);
  ~Session();

  void Count(Entry entry, bool by_engine) {
    if (!counting) return;
    Usage& calls = usage[static_cast<size_t>(entry)];
    ++(by_engine ? calls.engine : calls.host);
  }

  // Whether the host may block: this rank has nothing under way that a peer could be waiting for.
  bool idle() const { return scheduler.idle() && !duplications.any_under_way(); }
  // One pass of progress, for a caller that is busy with the host.
  void Drive() {
    duplications.Advance();
    scheduler.Test();
  }

  // Drives the host meanwhile: a peer may still wait for a buffered send. Outside a Visit.
  absl::Status AwaitAllRanks();

  void AddTo(Footprint& footprint);

  // Raises `error` on `comm`, or on the world if that has been freed, and returns its class.
  [[gnu::cold]] int Fail(MPI_Comm comm, const absl::Status& error);

  Engine& engine;
  Scheduler& scheduler;
  Completion& completion;
  const bool counting;
  AnyFunction last_start = nullptr;  // The code that served the last nonblocking collective.
  Tokens tokens;
  Communicators communicators;
  Datatypes datatypes;
  Operations operations;
  Duplications duplications;
  HostCompletion host_completion;
  Request& null_request;
  MPI_Status empty_status{};
  std::array<Usage, kEntryCount> usage;
};

// MPI's calls carry no context of their own.
inline Session* session = nullptr;

// Each puts its file's functions in the stub's table.
void ServeCollectives();
void ServeConstructors();
void ServeCompletionCalls();
void ServeRequestCalls();
void ServeHostWaits();
void ServeResources();

// The Fortran calls for which the host's own binding will not do.
std::vector<Replacement> FortranReplacements();

}  // namespace tutti::core::mpi
