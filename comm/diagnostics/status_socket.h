// How `tutti status` reaches a rank: through an abstract socket, which leaves no file. The rank
// writes its snapshot to whoever connects, if the kernel says that it is the same user.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/file_descriptor.h"

namespace tutti::core {

class StatusServer {
 public:
  // Serves nobody if no socket can be had.
  StatusServer();

  // Answers those who have connected. Never blocks.
  void Serve(absl::FunctionRef<std::string()> describe) const;

 private:
  FileDescriptor listener_;
};

struct RankSocket {
  pid_t pid;
  std::string name;  // With its leading zero byte.
};

// The ranks on this host that are `ancestor` or descend from it; with none, all of this user's.
absl::StatusOr<std::vector<RankSocket>> FindRanks(std::optional<pid_t> ancestor);

// Each rank's snapshot, or why there is none. Takes a few seconds at most.
std::vector<absl::StatusOr<std::string>> AskRanks(const std::vector<RankSocket>& ranks);

}  // namespace tutti::core
