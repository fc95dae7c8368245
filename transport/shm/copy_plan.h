// Decides how the bytes of a rendezvous message cross the host. The sender decides alone, and its
// ready-to-send tells the receiver.
#pragma once

#include <cstddef>

#include "transport/shm/packet.h"
#include "transport/transfer.h"

namespace tutti::core::shm {

struct CopyPlan {
  bool staged;
  bool both_copy;      // In a single copy, the sender pushes one half and the receiver pulls one.
  size_t chunk_bytes;  // How much is staged at a time.
};

// `source` says how the receiver can get at the message's buffer.
CopyPlan PlanCopy(const Outgoing& message, RemoteAddress::Space source);

}  // namespace tutti::core::shm
