// Runs collectives with the built-in rules on a simulated job in lockstep, checks every rank's
// result, and counts what each cost.
#pragma once

#include <vector>

#include "tests/transport/sim/cost.h"
#include "tests/transport/sim/simulated_job.h"

namespace tutti::core {

class CountedJob final : private Tracer {
 public:
  explicit CountedJob(const std::vector<Place>& places);

  // `bytes` are those of the message, or of one block.
  Cost Count(Collective collective, size_t bytes);
  // Of the last call.
  const Traffic& traffic() { return job_.network().traffic(); }
  SimulatedJob& job() { return job_; }

 private:
  void OnStart(const Descriptor&) override {}
  void OnEnd(const Descriptor&) override {}
  void OnLevel(const Fragment&) override {}
  void OnEnd(const Fragment&) override {}
  void OnPass(const Fragment& fragment, const Pass& pass) override;

  SimulatedJob job_;
  std::vector<size_t> work_;  // By rank.
};

}  // namespace tutti::core
