// Opens the wire over UCX.
#pragma once

#include <memory>

#include "base/settings.h"
#include "transport/host_link.h"
#include "transport/net/wire.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// What the job does if an attempt fails.
enum class UcxAttempt : uint8_t {
  // It takes the native MPI. So this also fails where a host has a network that UCX would not use,
  // or too few descriptors to reach every rank.
  kBeforeNative,
  kBeforeTcp,
  kTcpOrNothing,
};

// Collective, in one exchange. It may fail on some ranks alone, so they must vote before they use
// the wire. The ranks that `link` connects share one table of addresses.
absl::StatusOr<std::unique_ptr<Wire>> OpenUcxWire(const Settings& settings, int ranks_on_host,
                                                  UcxAttempt attempt, OutOfBand& out_of_band,
                                                  HostLink& link);

}  // namespace tutti::core
