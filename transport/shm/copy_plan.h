// Decides how the bytes of a rendezvous message cross the host. The sender decides alone, and its
// ready-to-send tells the receiver.
#pragma once

#include <cstddef>

#include "datatype/copy.h"
#include "transport/shm/packet.h"
#include "transport/transfer.h"

namespace tutti::core::shm {

struct Placement {
  bool far;      // The two cores share no cache.
  bool crowded;  // Ranks outnumber cores.
};

struct CopyPlan {
  Route route;         // Route::kAuto: neither wins in general, so the RouteGauge times both.
  bool both_copy;      // In a single copy, the sender pushes one half and the receiver pulls one.
  size_t chunk_bytes;  // How much is staged at a time.
  Stores stores;       // For the sender's copies.
};

// `source` says how the receiver can get at the message's buffer.
CopyPlan PlanCopy(const Outgoing& message, RemoteAddress::Space source, Placement placement);

}  // namespace tutti::core::shm
