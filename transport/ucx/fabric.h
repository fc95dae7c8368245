// The networks that UCX has found on a rank's host, and what the ranks must agree on.
#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace tutti::core {

struct Fabric {
  bool has_verbs() const { return rdma || datagrams; }
  bool has_network() const { return tcp || has_verbs(); }
  bool tcp_alone() const { return tcp && !has_verbs(); }
  // Without a cache, registering a buffer takes longer than sending it as packets. It also keeps
  // the buffer's pages from a child that is forked meanwhile.
  bool suits_rdma() const { return rdma && caches_registrations; }
  std::string Encode() const;

  bool tcp = false;
  bool rdma = false;
  bool datagrams = false;
  // Its transport has no wake-up events, and no hardware RDMA in peer error mode.
  bool efa = false;
  bool caches_registrations = false;
  // Pairs of a transport and a device.
  int tcp_interfaces = 0;
  int verbs_interfaces = 0;
  bool misses_faster_device = false;  // The host has a network that beats TCP, and UCX lacks it.
  std::string tcp_segment;            // The user's UCX_TCP_RX_SEG_SIZE.
};

struct JobFabric {
  // These two hold on all ranks.
  bool tcp_alone = true;
  bool rdma = true;
  bool misses_faster_device = false;  // On any rank.
};

// encoded[r] is rank r's fabric.
absl::StatusOr<JobFabric> AgreeOnFabric(std::span<const std::string> encoded);

// Slingshot or Omni-Path, which UCX does not drive.
bool HasFabricUnknownToUcx();
// A verbs device, unless the user has told UCX what to use.
bool HasUnclaimedVerbsDevice();

}  // namespace tutti::core
