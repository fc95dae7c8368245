// The side of `tutti status`: finds the ranks of this host, and asks them for their snapshots.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

struct RankSocket {
  pid_t pid;
  std::string name;  // With its leading zero byte.
};

// The ranks on this host that are `ancestor` or descend from it; with none, all that this user
// may inspect.
absl::StatusOr<std::vector<RankSocket>> FindRanks(std::optional<pid_t> ancestor);

// Each rank's snapshot, or why there is none. Takes a few seconds at most.
std::vector<absl::StatusOr<std::string>> AskRanks(const std::vector<RankSocket>& ranks);

}  // namespace tutti::core
