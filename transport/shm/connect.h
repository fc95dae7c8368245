// Sets up shared memory on every host. The ranks of a host take each route together or not at all.
#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "topo/place.h"
#include "transport/messenger.h"
#include "transport/out_of_band.h"
#include "transport/shm/shared_heap.h"

namespace tutti::core {

struct SharedMemory {
  // Null if this rank is alone on its host, or if the host's ranks could not share memory.
  std::unique_ptr<Transport> transport;
  std::shared_ptr<SharedHeap> heap;
};

// Collective over the job. An error comes only from the out-of-band exchange.
absl::StatusOr<SharedMemory> ConnectSharedMemory(Messenger& messenger, const Settings& settings,
                                                 std::span<const Place> places,
                                                 OutOfBand& out_of_band);

}  // namespace tutti::core
