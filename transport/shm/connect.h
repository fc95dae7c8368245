// Sets up shared memory on every host. The ranks of a host take each route together or not at all.
#pragma once

#include <memory>
#include <vector>

#include "base/settings.h"
#include "transport/host_link.h"
#include "transport/messenger.h"
#include "transport/shm/shared_heap.h"

namespace tutti::core {

struct SharedMemory {
  // Null if this rank is alone on its host, or if the host's ranks could not share memory.
  std::unique_ptr<Transport> transport;
  std::shared_ptr<SharedHeap> heap;
};

// Collective over `neighbours`, the ranks of this host.
SharedMemory ConnectSharedMemory(Messenger& messenger, const Settings& settings,
                                 std::vector<int> neighbours, HostLink& link);

}  // namespace tutti::core
