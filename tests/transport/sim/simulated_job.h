// A whole job in one thread: a real Engine for each rank, on a simulated network.
//
//   SimulatedJob job(Cluster({.hosts = 4, .packages = 2, .cores = 8}), DefaultSettings(), seed);
//   for (int r = 0; r < job.size(); ++r) requests.push_back(*job.engine(r).world().Start(call[r]));
//   absl::Status status = job.Finish(requests);
//
// Start calls need an EngineGuard, as everywhere. A blocking call would never return.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/settings.h"
#include "comm/engine.h"
#include "transport/sim/simulated_network.h"

namespace tutti::core {

struct ClusterShape {
  int hosts = 1;
  int packages = 1;  // In each host. A package is one NUMA node.
  int cores = 1;     // In each cache, with a rank on each.
  int caches = 1;    // In each package.
};

std::vector<Place> Cluster(const ClusterShape& shape);

class SimulatedJob {
 public:
  // Hosts count from 0 in order of lowest rank. The network has RDMA if `settings.rdma` is on.
  // Without a seed it runs in lockstep, and its packets are large, so that crossings can be
  // counted.
  SimulatedJob(const std::vector<Place>& places, const Settings& settings,
               std::optional<uint64_t> seed, bool boards = true);

  int size() const { return static_cast<int>(engines_.size()); }
  Engine& engine(int rank) { return *engines_[rank]; }
  SimulatedNetwork& network() { return network_; }

  // Until none of the requests is pending. The only error is a deadlock, which says who waits.
  absl::Status Run(std::span<Request* const> requests);
  // Runs them, retires them, and also reports the first of their own errors.
  absl::Status Finish(std::span<Request* const> requests);

 private:
  absl::Status Deadlock() const;

  SimulatedNetwork network_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace tutti::core
