// Errors are absl::Status values that also say which kind of fault they report.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tutti::core {

enum class Fault : uint8_t {
  kNone,
  kArgument,
  kBuffer,
  kCount,
  kType,
  kRoot,
  kRank,
  kTag,
  kOperation,
  kRequest,
  kTruncated,   // A message and its receive differ in size.
  kMismatch,    // Ranks disagree about a collective call.
  kSetting,     // An environment variable or an input file.
  kLimit,       // A stated limit was passed.
  kPeerFailed,  // A rank died, or the link to it.
  kSystem,      // The kernel, the launcher or a library refused.
  kMemory,      // An allocation failed.
};

[[gnu::cold]] absl::Status Error(Fault fault, std::string_view message);

// "<action>: <text of errno>".
[[gnu::cold]] absl::Status ErrnoError(std::string_view action);

Fault FaultOf(const absl::Status& status);
std::string MessageOf(const absl::Status& status);

// Prints "tutti: <message>" as one write to stderr, so that ranks' lines do not interleave.
void Notify(std::string_view message);

}  // namespace tutti::core
