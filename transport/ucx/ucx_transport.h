// The network protocol on UCX.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "transport/messenger.h"
#include "transport/out_of_band.h"
#include "transport/transport.h"

namespace tutti::core {

// Collective, and fails on all ranks or on none. The transport reaches every rank, so attach it
// last. With `unless_slow` it also fails if a host has a network that UCX would not use.
absl::StatusOr<std::unique_ptr<Transport>> ConnectUcx(Messenger& messenger,
                                                      const Settings& settings, int ranks_on_host,
                                                      bool unless_slow, OutOfBand& out_of_band);

}  // namespace tutti::core
