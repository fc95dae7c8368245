// The ranks that this process runs: one of a real job, or all of a simulated one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "comm/engine.h"
#include "tests/coll/ml/trial.h"

namespace tutti::test {

class Job {
 public:
  virtual ~Job();

  virtual std::span<core::Engine* const> engines() = 0;
  // A blocking call needs the other ranks to run meanwhile.
  bool can_block() { return engines().size() == 1; }
  int ranks() { return engines()[0]->world().size(); }

  // Names what runs now, for the report of a fault, a crash or a hang.
  void Announce(const std::string& what);
  // Prints and counts it.
  void Fault(core::Engine& engine, const std::string& problem);
  void Judge(core::Engine& engine, Trial& trial);
  size_t faults() const { return faults_; }

  // Waits for a started request and retires it. A failure is a fault, and a deadlock ends the
  // process.
  void Finish(core::Engine& engine, core::Request& request);
  // A refusal ends the process, since the other ranks would wait for ever.
  core::Request& Accepted(core::Engine& engine, const absl::StatusOr<core::Request*>& request);

  void SetTuning(const std::vector<core::Rule>& rules);

 protected:
  Job();

 private:
  // Fails if the request can never complete.
  virtual absl::Status Await(core::Engine& engine, core::Request& request) = 0;

  size_t faults_ = 0;
};

}  // namespace tutti::test
