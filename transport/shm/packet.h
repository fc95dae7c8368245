// What two ranks of a host say to each other.
//
// A small message is one eager packet. Any other takes the
// rendezvous protocol: it starts with a ready-to-send, and then either side may move its bytes. The
// sender works from the front, through shared buffers (kData) or straight into the receiver's
// buffer (kPushed). The receiver works from the back, straight out of the sender's buffer
// (kPulled). They meet wherever their claims do (claims.h), so neither waits for a rank that is
// busy elsewhere.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "transport/transfer.h"

namespace tutti::core::shm {

enum class PacketKind : uint8_t { kEager, kReadyToSend, kData, kPushed, kClearToSend, kPulled };

inline constexpr uint8_t kNoBuffer = 0xff;
inline constexpr uint16_t kNoTicket = 0xffff;

// The largest kEager packet.
inline constexpr size_t kEagerBytes = 8 << 10;
// A sender stages this much unasked, which bounds what an unmatched ready-to-send costs its
// receiver.
inline constexpr size_t kUnaskedBytes = 128 << 10;

// Part of a rendezvous message.
struct Chunk {
  uint64_t position;
  uint32_t bytes;
  uint32_t id;
};

struct PacketHeader {
  PacketKind kind;
  uint8_t buffer = kNoBuffer;  // The staging buffer with the payload, if not the slot.
  uint16_t payload_bytes = 0;
  union {
    MatchKey match_key;  // kEager, kReadyToSend
    Chunk chunk;         // The others; kClearToSend sets only `id`.
  };
};

// A place in a peer's memory.
struct RemoteAddress {
  enum Space : uint8_t { kUnreachable, kProcess, kSharedHeap };

  bool reachable() const { return space != kUnreachable; }

  uint64_t value = 0;
  Space space = kUnreachable;
};

struct ReadyToSend {
  size_t UnaskedBytes() const {
    return staged && !synchronous ? std::min(bytes, kUnaskedBytes) : 0;
  }
  size_t ShareOfOneSide() const { return !staged && both_copy ? bytes / 2 : bytes; }

  uint64_t bytes;
  RemoteAddress source;
  uint32_t id;
  uint16_t ticket;  // The sender's shared Claims; the receiver may pull only if there is one.
  bool staged;
  bool synchronous;  // The send ends only once a receive has matched.
  bool both_copy;    // See CopyPlan.
};

struct ClearToSend {
  RemoteAddress destination;  // Where the sender may put the bytes itself.
  bool wants_staging;
};

}  // namespace tutti::core::shm
