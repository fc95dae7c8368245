#include "process_exit.h"

#include <cstdlib>
#include <mutex>
#include <vector>

namespace tutti_torch {
namespace {

class Registry {
 public:
  static Registry& Get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  void Add(const std::shared_ptr<Group>& group) {
    const std::lock_guard lock(mutex_);
    std::erase_if(groups_, [](const std::weak_ptr<Group>& entry) { return entry.expired(); });
    groups_.push_back(group);
  }

  std::vector<std::shared_ptr<Group>> OfThisProcess() {
    std::vector<std::shared_ptr<Group>> groups;
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<Group>& entry : groups_) {
      std::shared_ptr<Group> group = entry.lock();
      if (group && group->IsOwnProcess()) groups.push_back(std::move(group));
    }
    return groups;
  }

 private:
  Registry() { on_exit(AwaitSessions, nullptr); }

  // Ranks that are still at work would take this one's exit for a death. That is right only if it
  // has failed, and then the launcher should hear of it at once.
  static void AwaitSessions(int status, void* /*unused*/) {
    if (status != EXIT_SUCCESS) return;
    DrainGroups();
    for (const auto& group : Get().OfThisProcess()) group->Await(Group::Stage::kEnded);
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Group>> groups_;
};

}  // namespace

void EndAtExit(const std::shared_ptr<Group>& group) { Registry::Get().Add(group); }

void DrainGroups() {
  const std::vector<std::shared_ptr<Group>> groups = Registry::Get().OfThisProcess();
  for (const auto& group : groups) group->Leave();
  const Group::Clock::time_point deadline = Group::Clock::now() + kGrace;
  for (const auto& group : groups) {
    if (!group->Await(Group::Stage::kDrained, deadline)) {
      group->Abort("it exited without waiting for an operation");
    }
  }
  for (const auto& group : groups) group->Await(Group::Stage::kDrained);
}

}  // namespace tutti_torch
