// The engine's twins of the native communicators. A communicator without one goes to the native
// MPI.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "comm/communicator.h"
#include "mpi/handles/handle_map.h"
#include "mpi/native.h"

namespace tutti::core::mpi {

class Communicators {
 public:
  // While a thread frees a communicator, the program's delete callbacks may still use it. The
  // native MPI may run those after the one that forgets the twin, in another order on each rank.
  class Freeing {
   public:
    // Both without the engine lock.
    explicit Freeing(MPI_Comm handle);
    ~Freeing();

   private:
    friend Communicators;

    MPI_Comm handle_;
    std::shared_ptr<Communicator> twin_;
    const Freeing* outer_;
  };

  // Where the members of a new communicator come from.
  enum class Origin : bool { kThisWorld, kAnyWorld };

  explicit Communicators(Engine& engine);
  ~Communicators();

  Communicator* Find(MPI_Comm handle) {
    if (handle == MPI_COMM_WORLD) return world_;
    Communicator* twin = by_handle_.Find(handle);
    return twin != nullptr ? twin : FindBeingFreed(handle);
  }

  // Null without a topology. It is read at its first use, which most topologies never have.
  const Neighborhood* NeighborsOf(MPI_Comm handle, Communicator& twin);

  // For a duplicate that the native MPI has just made or begun. It need not be complete.
  void AddDuplicate(MPI_Comm handle, Communicator& parent);

  // For any other new communicator, unless it is null or may not be the world's. Its members
  // have derived one `context`, or all have none and now agree on one.
  void Adopt(MPI_Comm handle, std::optional<uint64_t> context, const char* name,
             Origin origin = Origin::kThisWorld);

  // From now on this rank's calls on `handle` go to the native MPI.
  void Forget(MPI_Comm handle);

 private:
  static Communicator* FindBeingFreed(MPI_Comm handle);
  static int OnDestroyed(MPI_Comm handle, int key, void* value, void* state);
  void Add(MPI_Comm handle, std::unique_ptr<Communicator> twin);

  Communicator* world_;
  HandleMap<MPI_Comm, Communicator> by_handle_;
  std::unordered_map<MPI_Comm, std::shared_ptr<Communicator>> owned_;
  Engine& engine_;
  uint64_t contexts_proposed_ = 0;
  int key_ = MPI_KEYVAL_INVALID;  // Of an attribute that every twin's handle has, and passes on.
};

}  // namespace tutti::core::mpi
