// What the ranks' watchdogs tell each other. watchdog.h describes the exchange.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::core {

// Where a rank stands with a collective call.
enum class Standing : uint8_t {
  kStranger,  // It does not have the communicator: not yet, or not any more.
  kBehind,
  kWaiting,
  kThrough,
};

struct Note {
  enum class Kind : uint8_t { kAlarm, kQuestion, kAnswer };

  bool operator==(const Note&) const = default;

  Kind kind = Kind::kAlarm;
  uint64_t context = 0;
  uint64_t sequence = 0;

  uint32_t waited_milliseconds = 0;       // In an alarm.
  Standing standing = Standing::kBehind;  // In an answer.
  bool asked_by_another = false;          // In an answer.

  // An alarm has the stuck call's title. An answer has the call that the rank made in its place,
  // if it is waiting, and else its last one.
  std::string call;
  std::string other_wait;  // In an answer: the oldest request that the rank has pending.
  // Rising. An alarm has the communicator's members, and an answer the awaited ranks.
  std::vector<int> ranks;
};

inline constexpr size_t kLongestNote = 4 << 20;

std::string EncodeNote(const Note& note);

// Nothing, unless a rank of a job of `ranks` could have sent it.
std::optional<Note> DecodeNote(std::string_view bytes, int ranks);

}  // namespace tutti::core
