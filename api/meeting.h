// Brings together those members of a roster that still live, and carries a new session's start-up.
//
// The first living member leads. Every other one calls the members before it in turn, and stays on
// the line of the first that has not ended. The leader waits until each later member has called or
// has ended, and tells the callers who is there.
//
// Only a refused connection shows that a member has ended. Silence never does: a slow member and
// the rest could then each go on without the other.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "api/line.h"
#include "api/roster.h"

namespace tutti::detail {

class Meeting {
 public:
  // Collective. Drops the members that have ended from the roster.
  Meeting(RosterState& roster, std::chrono::milliseconds timeout);

  int rank() const;

  // As a Bootstrap's.
  void Allgather(std::span<const std::byte> mine, std::span<std::byte> all,
                 std::span<const size_t> sizes);
  bool broken() const { return broken_; }  // A member was lost during an allgather.

 private:
  bool Follow(const std::string& leader, core::Instant deadline);
  void Lead(core::Instant deadline);
  void Adopt(const std::string& verdict);

  RosterState& roster_;
  const core::Duration timeout_;
  std::vector<Line> lines_;  // The leader's to ranks 1 and up, or another's one to the leader.
  bool broken_ = false;
};

}  // namespace tutti::detail
