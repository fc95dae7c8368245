// Registered memory and the keys to it. A key is the address and size of the memory, followed by
// UCX's packed remote key.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "base/object_pool.h"
#include "transport/net/wire.h"
#include "transport/ucx/library.h"

namespace tutti::core {

// Holds a registration only while its transfer runs. The cache behind it is UCX's, and is on only
// if it hears of every munmap.
class Registrations {
 public:
  explicit Registrations(ucp_context_h context) : context_(context) {}

  MemoryRegion* Register(std::span<std::byte> memory);
  void Deregister(MemoryRegion& region);

 private:
  struct Registration : MemoryRegion {
    ucp_mem_h handle = nullptr;
    std::vector<std::byte> key_bytes;
  };

  ucp_context_h context_;
  ObjectPool<Registration> pool_;
};

struct RemoteTarget {
  uint64_t address = 0;
  std::shared_ptr<ucp_rkey> key;
};

// Unpacked keys, found by the bytes that the peer sends with each transfer. New memory at an old
// address comes with the key that is valid for it now.
class RemoteKeys {
 public:
  // Nothing if the operation's key is bad, or does not cover it.
  std::optional<RemoteTarget> Resolve(ucp_ep_h endpoint, const WireOperation& operation);
  void Clear() { entries_ = {}; }

 private:
  struct Entry {
    ucp_ep_h endpoint = nullptr;
    std::vector<std::byte> packed;
    std::shared_ptr<ucp_rkey> key;
  };

  std::array<Entry, 256> entries_;
};

}  // namespace tutti::core
