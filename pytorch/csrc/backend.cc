#include "backend.h"

#include <c10/util/hash.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <utility>
#include <variant>

#include "process_exit.h"
#include "store_bootstrap.h"

namespace tutti_torch {
namespace {

// A handle reads tutti:RANK:WORD, with the global rank that its process began with.
constexpr std::string_view kHandleStart = "tutti:";

}  // namespace

Backend::Backend(const Membership& membership, bool replaces_gloo, bool awaits_members)
    : c10d::Backend(membership.rank, membership.size),
      replaces_gloo_(replaces_gloo),
      store_(membership.store),
      options_(c10::make_intrusive<tutti_torch::Options>(membership.timeout)),
      handle_(c10::str(kHandleStart, membership.GlobalRankOf(membership.rank), ":", RandomWord())),
      servers_(std::make_shared<const Servers>(Servers{membership})) {
  if (!awaits_members) Connect(membership);
  init();
}

Backend::~Backend() {
  const std::shared_ptr<Group> group = servers_.load()->group;
  if (group && group->IsOwnProcess()) group->Leave();
}

void Backend::Connect(const Membership& membership) {
  Servers servers = {membership};
  if (replaces_gloo_) servers.gloo = std::make_unique<RealGloo>(membership);
  try {
    servers.group = Group::Start(membership, options_);
    EndAtExit(servers.group);
  } catch (const Unserved& obstacle) {
    TORCH_CHECK_WITH(DistBackendError, replaces_gloo_, obstacle.msg());
    if (membership.rank == 0) TORCH_WARN(obstacle.msg(), "; Gloo serves this group");
    servers.gloo->Get(options_->timeout);
  }
#if TUTTI_TORCH_FROM(9)
  options_->group_name = membership.name;
  options_->global_ranks_in_group.assign(membership.global_ranks.begin(),
                                         membership.global_ranks.end());
#endif
  servers_ = std::make_shared<const Servers>(std::move(servers));
}

std::shared_ptr<const Backend::Servers> Backend::servers() const {
  std::shared_ptr<const Servers> servers = servers_;
  TORCH_CHECK(servers->group || servers->gloo,
              "tutti: a group that is made with enable_reconfigure has no members until it is "
              "reconfigured");
  return servers;
}

const std::string Backend::getBackendName() const {
  const std::shared_ptr<const Servers> servers = servers_;
  return servers->gloo && !servers->group ? "gloo" : "tutti";
}

void Backend::ChangeTimeout(std::chrono::milliseconds timeout) {
  options_->timeout = timeout;
  if (const auto servers = servers_.load(); servers->gloo) servers->gloo->SetTimeout(timeout);
}

void Backend::abort() {
  const std::shared_ptr<const Servers> servers = servers_;
  if (servers->gloo && servers->gloo->IfMade() != nullptr) servers->gloo->IfMade()->abort();
  if (!servers->group) return;
  servers->group->CheckProcess();
  servers->group->Abort("it gave up the process group");
}

// It waits a moment, since a process may go on to end without running its exit handlers.
void Backend::shutdown() {
  const std::shared_ptr<const Servers> servers = servers_;
  if (servers->gloo && servers->gloo->IfMade() != nullptr) servers->gloo->IfMade()->shutdown();
  if (!servers->group || !servers->group->IsOwnProcess()) return;
  servers->group->Leave();
  servers->group->Await(Group::Stage::kEnded, Group::Clock::now() + kGrace);
}

#if TUTTI_TORCH_FROM(9)
// A copy, because a split changes what it gets.
Backend::BaseOptions Backend::getBackendOptions() {
  return c10::make_intrusive<c10d::Backend::Options>(*options_);
}

// Fills in the ranks of `part`. Null on a rank that is not among them.
c10::intrusive_ptr<c10d::Backend> Backend::NewPart(Membership part,
                                                   const std::vector<int>& ranks) const {
  const std::shared_ptr<const Servers> whole = servers();
  for (const int rank : ranks)
    part.global_ranks.push_back(whole->membership.GlobalRankOf(Member(rank)));
  part.rank = static_cast<int>(std::ranges::find(ranks, rank_) - ranks.begin());
  part.size = static_cast<int>(ranks.size());
  if (part.rank == part.size) return {};
  // The parts of one split may be given the same store.
  part.store =
      c10::make_intrusive<c10d::PrefixStore>(c10::str("part-", c10::get_hash(ranks)), part.store);
  return c10::make_intrusive<Backend>(part, replaces_gloo_, /*awaits_members=*/false);
}

c10::intrusive_ptr<c10d::Backend> Backend::split(const c10::intrusive_ptr<c10d::Store>& store,
                                                 const std::vector<int>& ranks,
                                                 const BaseOptions& options) {
  return NewPart({.store = store, .timeout = options->timeout, .name = options->group_name}, ranks);
}

c10::intrusive_ptr<c10d::Backend> Backend::merge(const c10::intrusive_ptr<c10d::Store>& store,
                                                 const BaseOptions& options, const int& rank,
                                                 const int& size) {
  const Membership all = {store, rank, size, options->timeout, options->group_name};
  return c10::make_intrusive<Backend>(all, replaces_gloo_, /*awaits_members=*/false);
}
#endif

#if TUTTI_TORCH_FROM(10)
c10::intrusive_ptr<c10d::Backend> Backend::shrink(const std::vector<int64_t>& excluded, int flags,
                                                  const BaseOptions& options) {
  constexpr int kAbortFirst = 1;  // SHRINK_ABORT
  std::set<int> gone;
  for (const int64_t rank : excluded) gone.insert(Member(rank));
  TORCH_CHECK_VALUE(!gone.contains(rank_), "tutti: a rank that is excluded must not call shrink");
  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    if (!gone.contains(rank)) ranks.push_back(rank);
  }
  const std::shared_ptr<const Servers> old = servers();
  const auto give_up = [&] {
    if (old->group) old->group->Abort("the process group was shrunk");
  };
  if ((flags & kAbortFirst) != 0) give_up();
  auto part = NewPart({.store = old->membership.store,
                       .timeout = options ? options->timeout : options_->timeout,
                       .name = old->membership.name + "-shrunk"},
                      ranks);
  // All that stay are done with the old session, whose end must not wait for the excluded.
  give_up();
  return part;
}
#endif

#ifdef C10D_BACKEND_HAS_RECONFIGURE
namespace {

int FirstRankIn(const std::string& handle) {
  int rank = -1;
  if (handle.starts_with(kHandleStart)) {
    std::from_chars(handle.data() + kHandleStart.size(), handle.data() + handle.size(), rank);
  }
  TORCH_CHECK_VALUE(rank >= 0, "tutti: \"", handle, "\" is no handle of this backend");
  return rank;
}

// A set keeps the order of the ranks that its members began with.
std::vector<std::string> HandlesIn(const c10d::ReconfigureOptions& options) {
  if (const auto* list = std::get_if<std::vector<std::string>>(&options.handles)) {
    TORCH_CHECK_VALUE(std::set(list->begin(), list->end()).size() == list->size(),
                      "tutti: the handles for reconfigure hold one twice");
    return *list;
  }
  const auto& set = std::get<std::unordered_set<std::string>>(options.handles);
  std::vector<std::string> handles(set.begin(), set.end());
  std::ranges::sort(handles, {},
                    [](const std::string& one) { return std::pair(FirstRankIn(one), one); });
  return handles;
}

}  // namespace

// If it fails, the group stays as it was.
Backend::Started Backend::reconfigure(const c10d::ReconfigureOptions& options) {
  const std::vector<std::string> handles = HandlesIn(options);
  const std::shared_ptr<const Servers> old = servers_;
  // Ranks that were given different lists do not meet.
  const std::string prefix = c10::str("reconfigure-", options.uuid, "-", c10::get_hash(handles));
  Membership next = {
      .store = c10::make_intrusive<c10d::PrefixStore>(prefix, store_),
      .rank = static_cast<int>(std::ranges::find(handles, handle_) - handles.begin()),
      .size = static_cast<int>(handles.size()),
      .timeout = options.timeout.value_or(options_->timeout),
      .name = old->membership.name};
  for (const std::string& handle : handles) next.global_ranks.push_back(FirstRankIn(handle));
  TORCH_CHECK_VALUE(next.rank < next.size,
                    "tutti: the handles for reconfigure lack this rank's own");
  if (old->group) old->group->CheckProcess();
  Connect(next);
  rank_ = next.rank;
  size_ = next.size;
  collectives_ = 0;

  const std::set<std::string> members(handles.begin(), handles.end());
  const bool all_stay = !member_handles_.empty() && std::ranges::includes(members, member_handles_);
  member_handles_ = members;
  if (old->group) {
    // Its end must not wait for a rank that was dropped.
    if (!all_stay) old->group->Abort("the process group was reconfigured");
    old->group->Leave();
  }
  auto done = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
  done->markCompleted(Tensors());
  return c10d::Work::create_from_future(done);
}
#endif

}  // namespace tutti_torch
