// What can be said about the route of an offered message without timing it. docs/design.md has the
// table.
#pragma once

#include "base/clock.h"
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

// Adds what the route will cost the program later, which no stopwatch sees.
Duration WithAftermath(Duration spent, bool staged, const Outgoing& message, Placement placement);

}  // namespace tutti::core::shm
