// What can be said about the route of an offered message without timing it. docs/design.md has the
// table.
#pragma once

#include "transport/shm/packet.h"
#include "transport/transfer.h"

namespace tutti::core::shm {

struct Placement {
  bool far;      // The two cores share no cache.
  bool crowded;  // Ranks outnumber cores.
};

// Route::kAuto leaves the choice to the RouteGauge.
Route RouteOf(const Outgoing& message, RemoteAddress::Space source, Placement placement);

Copier CopierOf(const Outgoing& message, RemoteAddress::Space source, Placement placement);

}  // namespace tutti::core::shm
