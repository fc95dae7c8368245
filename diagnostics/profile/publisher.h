// Adds up the ranks' profiles at the end of a run, and has rank 0 print and write the result.
#pragma once

#include <memory>
#include <string>

#include "comm/engine.h"
#include "diagnostics/profile/profile.h"

namespace tutti::core {

// At start-up, so that a long run is not made in vain.
absl::Status CheckProfileFiles(const Settings& settings);

// Used under the engine lock.
class ProfilePublisher {
 public:
  ProfilePublisher(Engine& engine, std::string native_mpi);

  // All ranks, for messages that the diagnostics do not see.
  Communicator& everybody() const { return *everybody_; }
  Profile EmptyProfile() const;
  void Publish(Profile own);  // Collective.

 private:
  absl::Status Transfer(const absl::StatusOr<Request*>& request);
  absl::Status SumUp(Profile& profile);

  Engine& engine_;
  std::unique_ptr<Communicator> everybody_;
  const std::string native_mpi_;
  const std::string date_;
  // Absolute, since the program may change its working folder.
  const std::string json_path_;
  const std::string html_path_;
};

}  // namespace tutti::core
