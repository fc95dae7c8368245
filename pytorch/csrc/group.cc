#include "group.h"

#include <pthread.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "store_bootstrap.h"

namespace tutti_torch {
namespace {

// How often the thread looks for works that have ended with nobody waiting.
constexpr std::chrono::milliseconds kTick(100);

thread_local const Group* served_group = nullptr;

// How many forks lie between the first process and this one. Unlike getpid, it is no system call.
int CountForks() {
  static int forks = 0;
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace

std::shared_ptr<Group> Group::Start(const Membership& membership,
                                    c10::intrusive_ptr<Options> options) {
  auto group = std::make_shared<Group>(membership, std::move(options));
  std::thread(&Group::Serve, group).detach();
  return group;
}

Group::Group(const Membership& membership, c10::intrusive_ptr<Options> options)
    : rank_(membership.rank),
      global_ranks_(membership.global_ranks),
      forks_(CountForks()),
      options_(std::move(options)) {
  StoreBootstrap store(membership);
  try {
    connection_ = std::make_shared<Connection>(store.bootstrap(), global_ranks_);
  } catch (const tutti::Error& error) {
    if (error.kind() == tutti::Error::Kind::kSystem && !store.has_failed()) {
      throw Unserved(c10::str("tutti: ", error.what()));
    }
    std::rethrow_exception(Translate(error));
  }
  const std::string name = global_ranks_.empty() ? "world" : "group " + membership.name;
  connection_->session.world().SetName(name);
  connection_->calls.SetName(name);
}

bool Group::IsOwnProcess() const { return CountForks() == forks_; }

void Group::CheckProcess() const {
  TORCH_CHECK(IsOwnProcess(), "tutti: a forked process cannot use its parent's process group");
}

bool Group::IsOwnThread() const { return served_group == this; }

std::shared_ptr<Connection> Group::connection() {
  CheckProcess();
  const std::lock_guard lock(mutex_);
  TORCH_CHECK(stage_ == Stage::kOpen, "tutti: this process group has been destroyed");
  return connection_;
}

std::exception_ptr Group::Translate(const tutti::Error& error) const {
  std::string message = c10::str("tutti: ", error.what());
  if (!global_ranks_.empty()) {
    message += c10::str(" (ranks count within the group of the global ranks ",
                        c10::Join(", ", global_ranks_), ")");
  }
  if (error.kind() == tutti::Error::Kind::kArgument) {
    return std::make_exception_ptr(C10_BUILD_ERROR(ValueError, message));
  }
  return std::make_exception_ptr(C10_BUILD_ERROR(DistBackendError, message));
}

void Group::Keep(c10::intrusive_ptr<Work> work) {
  const std::lock_guard lock(mutex_);
  works_.push_back(std::move(work));
}

// Works mostly end in the order of their starts, so the search is short.
void Group::Forget(const Work& work) {
  std::list<c10::intrusive_ptr<Work>> forgotten;
  {
    const std::lock_guard lock(mutex_);
    forgotten.splice(forgotten.end(), works_,
                     std::ranges::find(works_, &work, &c10::intrusive_ptr<Work>::get));
  }
  if (work.is_tended() && !IsOwnThread()) Ring();  // The thread may be waiting for this one.
}

std::vector<c10::intrusive_ptr<Work>> Group::unfinished() {
  const std::lock_guard lock(mutex_);
  return {works_.begin(), works_.end()};
}

void Group::Ring() {
  std::optional<tutti::Promise> doorbell;
  {
    const std::lock_guard lock(mutex_);
    rung_ = true;
    doorbell.swap(doorbell_);
  }
  if (doorbell) return doorbell->Fulfil();
  changed_.notify_all();
}

void Group::Abort(std::string_view message) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Connection> connection = connection_;
  lock.unlock();
  if (connection) connection->session.Abort(message);
}

void Group::Leave() {
  Enter(Stage::kDraining);
  Ring();
}

void Group::Enter(Stage stage) {
  const std::lock_guard lock(mutex_);
  stage_ = std::max(stage_, stage);
  changed_.notify_all();
}

bool Group::Await(Stage stage, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [&] { return stage_ >= stage; });
}

void Group::Serve() {
  served_group = this;
  pthread_setname_np(pthread_self(), "tutti-torch");
  std::unique_lock lock(mutex_);
  while (stage_ == Stage::kOpen || !works_.empty()) {
    const bool ticked = !changed_.wait_for(lock, kTick, [&] { return rung_; });
    const bool draining = stage_ != Stage::kOpen;
    rung_ = false;
    lock.unlock();
    if (draining) {
      for (const c10::intrusive_ptr<Work>& work : unfinished()) work->CancelReceive();
    }
    if (TendWorks(/*all=*/ticked || draining)) {
      // Waiting inside Tutti drives the engine, which completes the requests that will ring.
      auto [rings, doorbell] = connection_->session.StartGeneralized();
      lock.lock();
      doorbell_ = std::move(doorbell);
      const bool missed = rung_;
      lock.unlock();
      if (missed) Ring();
      rings.Wait();
    }
    lock.lock();
  }
  std::shared_ptr<Connection> connection = std::move(connection_);
  lock.unlock();
  Enter(Stage::kDrained);
  connection.reset();
  Enter(Stage::kEnded);
}

// Says whether a work that it tends is still open.
bool Group::TendWorks(bool all) {
  bool any_open = false;
  for (const c10::intrusive_ptr<Work>& work : unfinished()) {
    if (all || work->is_tended()) work->Tend();
    any_open |= work->is_tended() && !work->concluded();
  }
  return any_open;
}

}  // namespace tutti_torch
