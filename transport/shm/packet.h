// What two ranks of a host say to each other.
//
// A small message is one kWhole packet. A larger one starts with kOffer, and then either side may
// move its bytes: the sender from the front, staged (kData) or straight into the receiver's buffer
// (kPushed); the receiver from the back, straight out of the sender's (kPulled). They meet
// wherever their claims do (claims.h), so a rank that is absent holds nobody up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "transport/transfer.h"

namespace tutti::core::shm {

enum class PacketKind : uint8_t { kWhole, kOffer, kData, kPushed, kAccept, kPulled, kReport };

// Lower numbers are those of the sender's staging buffers.
inline constexpr uint8_t kFirstTray = 0x80;
inline constexpr uint8_t kNoBuffer = 0xff;
inline constexpr uint16_t kNoTicket = 0xffff;

// The largest kWhole packet.
inline constexpr size_t kWholeBytes = 8 << 10;
// A sender stages this much unasked, which bounds what an unmatched offer costs its receiver.
inline constexpr size_t kUnaskedBytes = 128 << 10;

// Part of an offered message.
struct Piece {
  uint64_t position;
  uint32_t bytes;
  uint32_t offer;
};

struct PacketHeader {
  PacketKind kind;
  uint8_t buffer = kNoBuffer;  // The staging buffer or tray with the payload, if not the slot.
  uint16_t payload_bytes = 0;
  union {
    Label label;  // kWhole, kOffer
    Piece piece;  // The others; kAccept and kReport set only `offer`.
  };
};

// A place in a peer's memory.
struct RemoteAddress {
  enum Space : uint8_t { kUnreachable, kProcess, kSharedHeap };

  uint64_t value = 0;
  Space space = kUnreachable;
};

// Who is to make a single copy.
enum class Copier : uint8_t {
  kReceiver,
  kBoth,
  kSender,  // If the destination is in the shared heap too.
};

struct OfferPayload {
  size_t UnaskedBytes() const {
    return staged && !synchronous ? std::min(bytes, kUnaskedBytes) : 0;
  }
  size_t ShareOfOneSide() const { return !staged && copier == Copier::kBoth ? bytes / 2 : bytes; }

  uint64_t bytes;
  RemoteAddress source;
  uint32_t offer;
  uint16_t ticket;  // The sender's shared Claims; the receiver may pull only if there is one.
  bool staged;
  bool synchronous;  // The send ends only once a receive has matched.
  Copier copier;
  bool timed;  // The receiver is to end it with kReport.
  bool near;   // The sender's view of the Distance.
};

// The payload of kReport is the Duration of the receiver's copies.

// Where a sender may put the bytes itself.
struct Destination {
  bool reachable() const { return data.space != RemoteAddress::kUnreachable; }
  bool combines() const { return operand.space != RemoteAddress::kUnreachable; }

  RemoteAddress data;
  RemoteAddress operand;  // As in Incoming. If there is one, both lie in the shared heap.
  bool operand_first = false;
  Stores stores = Stores::kCached;  // For combined bytes.
};

struct AcceptPayload {
  Destination destination;
  bool wants_staging;
};

}  // namespace tutti::core::shm
