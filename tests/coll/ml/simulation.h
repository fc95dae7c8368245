// A simulated job as a Job, and the placements that the tests give it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tests/coll/ml/job.h"
#include "tests/transport/sim/simulated_job.h"

namespace tutti::test {

enum class Placement : uint8_t {
  kOneCache,
  kOneEach,      // A host for each rank.
  kNested,       // Hosts of two packages of two ranks, filled in order.
  kInterleaved,  // Round robin over three hosts.
  kScattered,    // At random, over hosts, packages and caches.
};
inline constexpr std::array kPlacementNames = {"OneCache", "OneEach", "Nested", "Interleaved",
                                               "Scattered"};

class Simulation final : public Job {
 public:
  Simulation(int ranks, Placement placement, uint64_t seed,
             const core::Settings& settings = core::DefaultSettings());

  std::span<core::Engine* const> engines() override { return engines_; }

 private:
  absl::Status Await(core::Engine& engine, core::Request& request) override;

  core::SimulatedJob job_;
  std::vector<core::Engine*> engines_;
};

}  // namespace tutti::test
