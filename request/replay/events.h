// What a log says. Stored logs hold these numbers and orders, so none of them may change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>

namespace tutti::core::replay {

// Counts a rank's calls from 1. An operation is known by the clock of the call that started it.
using Tick = uint64_t;

inline constexpr int kAny = -1;  // Source or tag.
inline constexpr int kNoPeer = -2;

enum class Action : uint8_t {
  kSend,
  kReceive,
  kProbe,
  kTryProbe,
  kMatchedProbe,
  kTryMatchedProbe,
  kMatchedReceive,
  kStart,  // Of a persistent request that receives nothing.
  kCancel,
  kTest,
  kWait,
  kTestAny,
  kWaitAny,
  kTestAll,
  kWaitAll,
  kTestSome,
  kWaitSome,
  kLook,  // A test that completes no request.
  kNewCommunicator,
  kQuery,  // About a communicator or a group.
  kOther,  // A collective that none of the following describes.
  kFirstCollective,
  kLastCollective = kFirstCollective + 15,
};

// A poll may find nothing.
constexpr bool IsPoll(Action action) {
  using enum Action;
  return action == kTryProbe || action == kTryMatchedProbe || action == kTest ||
         action == kTestAny || action == kTestAll || action == kTestSome || action == kLook;
}

// One call, which advances the clock.
struct Step {
  Action action = Action::kSend;
  int peer = 0;  // Or a collective's root, or how many requests a test or wait was given.
  int tag = 0;
  int communicator = 0;  // The world is 0, and the others are numbered as they turn up.

  bool operator==(const Step&) const = default;
};

// Polls that found nothing, each of which advances the clock.
struct Lull {
  uint64_t polls = 0;
  uint32_t actions = 0;  // A bit for each Action among them.
};

// An index that an any or some call returned.
struct Pick {
  int index = 0;
};

// Closes a poll that found something, or an any or some call.
struct Verdict {
  int picks = 0;  // Or kNoneStarted.
};

// What became of a receive that the program has yet to see complete.
struct Match {
  Tick operation = 0;
  int source = kAny;
  bool cancelled = false;
};

// Part of what the next outcome delivered.
struct Data {
  std::span<const std::byte> bytes;
};

// What the program was told about a receive, probe or collective.
struct Outcome {
  Tick operation = 0;
  int source = kAny;
  int tag = kAny;
  uint64_t bytes = 0;
  bool cancelled = false;
  int error = 0;  // An MPI error class, or a Fault.

  bool operator==(const Outcome&) const = default;
};

// The rank has finished.
struct End {};

using Event = std::variant<Step, Lull, Pick, Verdict, Match, Data, Outcome, End>;

std::string Describe(const Event& event);

// How many calls the event stands for.
Tick TicksOf(const Event& event);

}  // namespace tutti::core::replay
