// PMI-1's wire format: one line a message, such as "cmd=get_result rc=0 value=abc".
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

class PmiMessage {
 public:
  // Takes a line without its newline. Fields come in any order, and one of them is "cmd".
  static absl::StatusOr<PmiMessage> Parse(std::string_view line);

  // Empty if the message has no such field.
  std::string Field(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

// Parses a launcher's answer. It is an error unless it is `command` and reports success.
absl::StatusOr<PmiMessage> ParsePmiReply(std::string_view line, std::string_view command);

// Cuts what arrives on a socket into lines.
class LineReader {
 public:
  // Reads once. False when the peer has hung up, or sends more than any message can hold.
  bool Receive(int socket);
  std::optional<std::string> TakeLine();

 private:
  std::string pending_;
};

// Adds the newline. False if the socket does not take it all.
bool SendLine(int socket, std::string line, int flags = 0);

}  // namespace tutti::core
