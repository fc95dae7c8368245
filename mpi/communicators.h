// The communicators that the engine serves, by the host's handle. All others go to the host.
#pragma once

#include <map>
#include <memory>

#include "comm/communicator.h"
#include "mpi/handle_map.h"
#include "mpi/host.h"

namespace tutti::core::mpi {

class Communicators {
 public:
  explicit Communicators(Engine& engine);
  ~Communicators();

  Communicator* Find(MPI_Comm handle) {
    return handle == MPI_COMM_WORLD ? world_ : by_handle_.Find(handle);
  }

  // Serves `handle` until the host destroys it.
  void Add(MPI_Comm handle, std::unique_ptr<Communicator> communicator);

  // The same for a communicator that the host has just made, unless it is null or reaches outside
  // the world. Its members have derived one `context`, or all have none and now agree on one.
  void Adopt(MPI_Comm handle, std::optional<uint64_t> context, const char* name);

 private:
  static int OnDestroyed(MPI_Comm handle, int key, void* value, void* state);

  Communicator* world_;
  HandleMap<MPI_Comm, Communicator> by_handle_;
  std::map<MPI_Comm, std::unique_ptr<Communicator>> owned_;
  Engine& engine_;
  uint64_t contexts_proposed_ = 0;
  int key_ = MPI_KEYVAL_INVALID;
};

}  // namespace tutti::core::mpi
