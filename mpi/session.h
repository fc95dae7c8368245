// The drop-in's state, from MPI_Init to MPI_Finalize.
//
// The engine's lock guards it too. Unless a comment says otherwise, its parts are used under the
// lock, which they release for each call to the native MPI. They are made and destroyed without it.
#pragma once

#include <array>
#include <cstdint>
#include <new>
#include <set>
#include <tuple>

#include "comm/engine.h"
#include "mpi/calls/alias_check.h"
#include "mpi/calls/blocking.h"
#include "mpi/handles/communicators.h"
#include "mpi/handles/datatypes.h"
#include "mpi/handles/operations.h"
#include "mpi/handles/tokens.h"
#include "mpi/progress.h"

namespace tutti::core::mpi {

// In place of an MPI error code, none of which is negative.
inline constexpr int kLeftToNative = -1;

// How often the program has made one call.
struct Usage {
  uint64_t engine = 0;
  uint64_t native = 0;
};

// What advances the engine on every rank of the job while the program blocks in a native call.
enum class Driver : uint8_t {
  kNothing,
  kProgressThreadOnHost,  // It may not call the native MPI, which is the network.
  kProgressThread,        // It cannot run the program's code.
  kNativeHook,
};

struct alignas(kCacheLine) Session {
  // `quiet` is a private copy of the world, on which errors return.
  Session(Engine& started, MPI_Comm quiet, Driver its_driver);

  // Whether the engine can compute the call, and would complete it while its rank blocks in the
  // native MPI.
  [[gnu::always_inline]] bool Serves(const Call& call, CallForm form, const Team& team) const {
    if (Reduces(call.collective) && call.operation == nullptr) return false;
    if (form == CallForm::kBlocking || driver == Driver::kNativeHook) return true;
    if (driver == Driver::kNothing) return false;
    return (driver == Driver::kProgressThread || team.shape().hosts == 1) &&
           (call.operation == nullptr || call.operation->kind() != Operator::kUser);
  }

  // Whether a tuning rule or a comparison gives the call to the native MPI. Only if `looks_closer`.
  [[gnu::cold]] bool Diverts(CollectiveContext& context, const Call& call, CallForm form);

  // This rank has refused a call that the others make, so it counts among the communicator's calls.
  // If the next one is of the same kind and root, the program is trying again, and takes its place.
  [[gnu::cold]] void Skip(CollectiveContext& context, const Call& call, CallForm form);

  void Count(Entry entry, bool by_engine) {
    if (!counting) return;
    Usage& calls = usage[static_cast<size_t>(entry)];
    ++(by_engine ? calls.engine : calls.native);
  }

  // Drives the native MPI meanwhile: a peer may still wait for a buffered send. Without the engine
  // lock.
  absl::Status AwaitAllRanks();

  // Raises `error` on `comm`, or on the world if that has been freed, and returns its class.
  [[gnu::cold]] int Fail(MPI_Comm comm, const absl::Status& error);
  // The ranks may be out of step now, so this fails the engine too. Without the engine lock.
  [[gnu::cold]] int FailForLackOfMemory(MPI_Comm comm);

  Engine& engine;
  Scheduler& scheduler;
  Completion& completion;
  const bool counting;
  const Driver driver;
  // Without a hook, a native wait leaves the engine to the progress thread. That is slow to get a
  // crowded core, and the ranks that need this one spin meanwhile.
  const bool interleaves;
  bool looks_closer;
  bool beside_mpi_sessions = false;
  Tokens tokens;
  Communicators communicators;
  Datatypes datatypes;
  Operations operations;
  AliasCheck alias_check;
  Progress progress;
  BlockingCalls blocking_calls;
  MPI_Status empty_status{};
  std::array<Usage, kEntryCount> usage;

 private:
  // A context's id and number of calls, and the kind and root of the last.
  using Place = std::tuple<uint64_t, uint64_t, Collective, int>;

  std::set<Place> skipped_;
};

// MPI's calls carry no context of their own.
inline Session* session = nullptr;

// From now on the program's calls of `entry` come to `kFunction`.
template <auto kFunction>
void Serve(Entry entry) {
  [entry]<class... Arguments>(int (*)(Arguments...)) {
    SetTarget(
        entry, +[](Arguments... arguments) {
          try {
            return kFunction(arguments...);
          } catch (const std::bad_alloc&) {
            return session->FailForLackOfMemory(MPI_COMM_WORLD);
          }
        });
  }(kFunction);
}

// Each puts its file's functions in the table of targets.
void ServeCollectives();
void ServeConstructors();
void ServeCompletionCalls();
void ServeRequestCalls();
void ServeFreeingCalls();

}  // namespace tutti::core::mpi
