// Opens the wire over UCX.
#pragma once

#include <memory>

#include "base/settings.h"
#include "transport/host_link.h"
#include "transport/net/wire.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Collective, in one exchange. It may fail on some ranks alone, so they must vote before they use
// the wire. With `unless_slow` it also fails if a host has a network that UCX would not use.
//
// The ranks that `link` connects share one table of addresses.
absl::StatusOr<std::unique_ptr<Wire>> OpenUcxWire(const Settings& settings, int ranks_on_host,
                                                  bool unless_slow, OutOfBand& out_of_band,
                                                  HostLink& link);

}  // namespace tutti::core
