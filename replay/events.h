// What a log says. Stored logs hold these codes, so none of them may change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "coll/ml/call/traits.h"
#include "request/completion.h"

namespace tutti::core::replay {

// Counts a rank's calls from 1. An operation is known by the clock of the call that started it.
using Tick = uint64_t;

inline constexpr int kAny = -1;  // Source or tag.
inline constexpr int kNoPeer = -2;

enum class Action : uint8_t {
  kSend = 0,
  kReceive = 1,
  kProbe = 2,
  kTryProbe = 3,
  kMatchedProbe = 4,
  kTryMatchedProbe = 5,
  kMatchedReceive = 6,
  kStart = 7,  // Of a persistent request that receives nothing.
  kCancel = 8,
  kTest = 9,
  kWait = 10,
  kTestAny = 11,
  kWaitAny = 12,
  kTestAll = 13,
  kWaitAll = 14,
  kTestSome = 15,
  kWaitSome = 16,
  kLook = 17,  // A test that completes no request.
  kNewCommunicator = 18,
  kQuery = 19,            // About a communicator or a group.
  kOther = 20,            // A collective that none of the following describes.
  kFirstCollective = 21,  // And so on, in the order of Collective.
};

constexpr Action ActionOf(CompletionCall call) {
  return Action(static_cast<int>(Action::kTest) + 2 * call.scope + (call.waits ? 1 : 0));
}
constexpr Action ActionOf(Collective collective) {
  return Action(static_cast<int>(Action::kFirstCollective) + static_cast<int>(collective));
}
inline constexpr Action kLastAction = ActionOf(Collective{kCollectiveCount - 1});

// A poll may find nothing.
constexpr bool IsPoll(Action action) {
  using enum Action;
  return action == kTryProbe || action == kTryMatchedProbe || action == kTest ||
         action == kTestAny || action == kTestAll || action == kTestSome || action == kLook;
}

// One call, which advances the clock.
struct CallEvent {
  static constexpr size_t kCode = 0;

  Action action = Action::kSend;
  int peer = 0;  // Or a collective's root, or how many requests a test or wait was given.
  int tag = 0;
  int communicator = 0;  // The world is 0, and the others are numbered as they turn up.

  bool operator==(const CallEvent&) const = default;
};

// Polls that found nothing, each of which advances the clock.
struct EmptyPolls {
  static constexpr size_t kCode = 1;

  uint64_t polls = 0;
  uint32_t actions = 0;  // A bit for each Action among them.
};

// An index that an any or some call returned.
struct CompletedIndex {
  static constexpr size_t kCode = 2;

  int index = 0;
};

// Closes a poll that found something, or an any or some call.
struct PollResult {
  static constexpr size_t kCode = 3;

  int picks = 0;  // Or kNoneStarted.
};

// What became of a receive that the program has yet to see complete.
struct Match {
  static constexpr size_t kCode = 4;

  Tick operation = 0;
  int source = kAny;
  bool cancelled = false;
};

// Part of what the next outcome delivered.
struct Data {
  static constexpr size_t kCode = 5;

  std::span<const std::byte> bytes;
};

// What the program was told about a receive, probe or collective.
struct Outcome {
  static constexpr size_t kCode = 6;

  Tick operation = 0;
  int source = kAny;
  int tag = kAny;
  uint64_t bytes = 0;
  bool cancelled = false;
  int error = 0;  // An MPI error class, or a Fault.

  bool operator==(const Outcome&) const = default;
};

// The rank has finished.
struct End {
  static constexpr size_t kCode = 7;
};

using Event =
    std::variant<CallEvent, EmptyPolls, CompletedIndex, PollResult, Match, Data, Outcome, End>;

std::string Describe(const Event& event);

// How many calls the event stands for.
Tick TicksOf(const Event& event);

}  // namespace tutti::core::replay
