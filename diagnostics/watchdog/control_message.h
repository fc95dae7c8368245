// What the ranks' watchdogs tell each other. watchdog.h describes the exchange.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"

namespace tutti::core {

// Where a rank stands with a collective call.
enum class CallStatus : uint8_t {
  kNoCommunicator,  // It does not have the communicator: not yet, or not any more.
  kBehind,
  kWaiting,
  kDone,
};

// In place of a communicator's: the ranks' blocking calls of the native MPI. Its sequence counts
// the times that they have been asked about.
inline constexpr uint64_t kNativeContext = HashText("native calls");

struct ControlMessage {
  enum class Kind : uint8_t { kAlarm, kQuestion, kAnswer };

  bool operator==(const ControlMessage&) const = default;

  Kind kind = Kind::kAlarm;
  uint64_t context = 0;
  uint64_t sequence = 0;

  uint32_t waited_milliseconds = 0;              // In an alarm.
  CallStatus call_status = CallStatus::kBehind;  // In an answer.
  bool asked_by_another = false;                 // In an answer.

  // An alarm has the stuck call's title. An answer has the call that the rank made in its place,
  // if it is waiting, and else its last one.
  std::string call;
  std::string other_wait;  // In an answer: the oldest request that the rank has pending.
  // Rising. An alarm has the communicator's members, and an answer the awaited ranks.
  std::vector<int> ranks;
};

inline constexpr size_t kMaxControlMessageBytes = 4 << 20;

std::string EncodeControlMessage(const ControlMessage& message);

// Nothing, unless a rank of a job of `ranks` could have sent it.
std::optional<ControlMessage> DecodeControlMessage(std::string_view bytes, int ranks);

}  // namespace tutti::core
