#include "api/roster.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "api/access.h"
#include "api/errors.h"
#include "base/error.h"

namespace tutti {
namespace detail {

Contact::Contact(const std::string& handle) {
  const std::vector<std::string> parts = absl::StrSplit(handle, ':');
  uint32_t number = 0;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[1], &number) ||
      !absl::SimpleAtoi(parts[2], &token)) {
    Refuse("Roster", absl::StrCat("\"", handle, "\" is no handle of a roster"));
  }
  host = parts[0];
  port = parts[1];
}

RosterState& StateOf(const Roster& roster) {
  RosterState* state = Access::StateOf(roster);
  if (state == nullptr) Refuse("Roster", "it was moved from");
  return *state;
}

void Release(RosterState* state) noexcept { delete state; }

}  // namespace detail

Roster::Roster() : state_(new detail::RosterState) {
  if (state_->listener.port == 0) detail::Check(core::ErrnoError("Roster: cannot open a TCP port"));
  std::random_device random;
  state_->handle = absl::StrCat(core::HostName(), ":", state_->listener.port, ":",
                                std::uniform_int_distribution<uint64_t>()(random));
  Set({state_->handle});
}

const std::string& Roster::handle() const { return detail::StateOf(*this).handle; }

std::span<const std::string> Roster::members() const { return detail::StateOf(*this).members; }

void Roster::Enlist(Communicator& communicator) {
  constexpr size_t kRoom = 128;  // A host's name has at most 64 bytes.
  std::string mine = handle();
  mine.resize(kRoom);
  std::string all(kRoom * communicator.size(), '\0');
  communicator.Run(Allgather(mine, all));
  std::vector<std::string> handles;
  for (size_t at = 0; at < all.size(); at += kRoom) handles.emplace_back(&all[at]);
  Set(std::move(handles));
}

void Roster::Set(std::vector<std::string> members) {
  detail::RosterState& state = detail::StateOf(*this);
  std::set<uint64_t> tokens;
  for (const std::string& member : members) {
    if (!tokens.insert(detail::Contact(member).token).second) {
      detail::Refuse("Roster", "the members hold " + member + " twice");
    }
  }
  if (std::ranges::count(members, state.handle) == 0) {
    detail::Refuse("Roster", "the members must include this process's own handle");
  }
  state.members = std::move(members);
  state.job_ranks.resize(state.members.size());
  std::iota(state.job_ranks.begin(), state.job_ranks.end(), 0);
}

}  // namespace tutti
