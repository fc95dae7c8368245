// Errors are absl::Status values that also say which kind of fault they report.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tutti::core {

// Replay logs store these numbers.
enum class Fault : uint8_t {
  kNone = 0,
  kArgument = 1,
  kBuffer = 2,
  kCount = 3,
  kType = 4,
  kRoot = 5,
  kRank = 6,
  kTag = 7,
  kOperation = 8,
  kRequest = 9,
  kTruncated = 10,   // A message and its receive differ in size.
  kMismatch = 11,    // Ranks disagree about a collective call.
  kSetting = 12,     // An environment variable or an input file.
  kLimit = 13,       // A stated limit was passed.
  kPeerFailed = 14,  // A rank died, or the link to it.
  kSystem = 15,      // The kernel, the launcher or a library refused.
  kMemory = 16,      // An allocation failed.
  kSite = 17,        // As kSetting, but the site gave the setting and not the user.
};

[[gnu::cold]] absl::Status Error(Fault fault, std::string_view message);

// "<action>: <text of errno>".
[[gnu::cold]] absl::Status ErrnoError(std::string_view action);

Fault FaultOf(const absl::Status& status);
std::string MessageOf(const absl::Status& status);

// Prints "tutti: <message>" as one write to stderr, so that ranks' lines do not interleave.
void Notify(std::string_view message);

}  // namespace tutti::core
