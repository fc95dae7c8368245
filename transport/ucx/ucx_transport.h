// The network protocol on UCX.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "transport/messenger.h"
#include "transport/out_of_band.h"
#include "transport/transport.h"

namespace tutti::core {

struct Network {
  std::unique_ptr<Transport> transport;
  bool misses_faster_device = false;  // UCX has only TCP where a host has something better.
};

// Collective, and fails on all ranks or on none. The transport reaches every rank, so attach it
// last.
absl::StatusOr<Network> ConnectUcx(Messenger& messenger, const Settings& settings,
                                   OutOfBand& out_of_band);

}  // namespace tutti::core
