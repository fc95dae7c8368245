// What stands behind a roster.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/tcp.h"
#include "tutti/tutti.h"

namespace tutti::detail {

// A handle, which reads HOST:PORT:TOKEN. The random token tells a member from whoever else may call
// a port, or may have come to listen on it.
struct Contact {
  explicit Contact(const std::string& handle);  // Refuses other text.

  std::string host;
  std::string port;
  uint64_t token = 0;
};

struct RosterState {
  core::TcpListener listener{SOCK_NONBLOCK};
  std::string handle;
  std::vector<std::string> members;
  std::vector<int> job_ranks;  // Each member's place when the program last gave the list.
};

RosterState& StateOf(const Roster& roster);

}  // namespace tutti::detail
