// What Tutti tells UCX, for the fabric at hand.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/settings.h"
#include "transport/ucx/fabric.h"
#include "transport/ucx/library.h"

namespace tutti::core {

struct UcxOption {
  std::string variable;  // Without "UCX_".
  std::string value;
  bool forced = false;  // Otherwise the user's own value wins.
};

// A packet and UCX's headers fit one of its segments, so UCX neither cuts nor reassembles it.
inline constexpr size_t kUcxPacketBytes = (8 << 10) - 256;
inline constexpr size_t kUcxTcpPacketBytes = 256 << 10;

// `rdma`: the worker will put and get.
std::vector<UcxOption> OptionsFor(const Fabric& fabric, const Settings& settings, bool rdma);

absl::Status Apply(const std::vector<UcxOption>& options, ucp_config_t* config);

}  // namespace tutti::core
