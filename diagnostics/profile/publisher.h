// Adds up the ranks' profiles along a binomial tree, and has rank 0 print and write the result.
//
// A job may be killed at any time, and its signals are the program's. So the files are also written
// now and then during the run, from sums that pass up the tree with no rank waiting for them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/clock.h"
#include "comm/engine.h"
#include "diagnostics/profile/profile.h"
#include "diagnostics/side_channel.h"

namespace tutti::core {

// At start-up, so that a long run is not made in vain.
absl::Status CheckProfileFiles(const Settings& settings);

// Used under the engine lock.
class ProfilePublisher final : private PeriodicTask {
 public:
  ProfilePublisher(Engine& engine, std::string native_mpi);
  ProfilePublisher(const ProfilePublisher&) = delete;
  ProfilePublisher& operator=(const ProfilePublisher&) = delete;
  ~ProfilePublisher();

  // All ranks, for calls that the diagnostics do not see.
  Communicator& everybody() const { return *everybody_; }
  bool HoldsOnAnyRank(bool own) const;  // Collective.

  Profile EmptyProfile() const;

  // Collective. `so_far` gives this rank's profile, and may not wait or communicate.
  void WriteNowAndThen(std::function<Profile()> so_far);
  void StopWriting() { next_interim_ = Instant::max(); }
  void Publish(Profile own);  // Collective.

 private:
  bool has_files() const { return !json_path_.empty() || !html_path_.empty(); }

  void RunPeriodicTask(Instant now) override;
  void HearChildren();
  void AddChildren(Profile& profile);
  void SendUp(const Profile& profile);
  void WriteFiles(const Profile& profile) const;

  Engine& engine_;
  std::unique_ptr<Communicator> everybody_;
  const std::string native_mpi_;
  const std::string date_;
  // Absolute, since the program may change its working folder.
  const std::string json_path_;
  const std::string html_path_;
  std::function<Profile()> so_far_;
  SideChannel channel_;
  const size_t children_;
  std::map<int, Profile> news_;  // The latest sum of each child, until it has been passed on.
  const Instant start_ = Clock::now();
  Instant next_interim_ = Instant::max();
};

}  // namespace tutti::core
