// What a rank tells the other ranks of its host about who is driving its operations.
//
// The sleep/wake handshake. A sleeper sets its bit in `asleep`, looks for work for a grace period,
// and then polls its doorbell with a time limit. A peer publishes work, and then rings if it sees
// a bit. The peer has no barrier between its store and its load, which would cost a cache-line
// transfer on every message; so it may miss the bit while its store is still on its way. The grace
// period outlasts such a store in practice, and the time limit makes it a delay rather than a hang
// on any architecture. Neither word guards data, so no other ordering is needed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/processor.h"
#include "coll/sched/doorbell.h"

namespace tutti::core {

enum Sleeper : uint8_t { kCaller, kBackground, kSleepers };

struct Presence {
  // The application has left the engine with operations pending. Written at every call. Of the
  // peers, only one that is held up reads it.
  alignas(kNoFalseSharing) std::atomic<bool> unattended = false;
  // A bit for each Sleeper. Written seldom, read with every message.
  alignas(kNoFalseSharing) std::atomic<uint32_t> asleep = 0;
  // A peer has run out of room for its messages to this rank, and asks it to take them in.
  std::atomic<bool> backed_up = false;
  std::array<Doorbell::Address, kSleepers> doorbells{};
};

}  // namespace tutti::core
