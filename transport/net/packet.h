// The packets of the network protocol. A message takes one of four ways:
//
//   small                 kWhole ->
//   large or synchronous  kOffer ->         <- kAccept        kData ... ->
//   RDMA get              kOfferRegion ->   <- get ...        <- kFetched
//   RDMA put              kOffer ->         <- kAccept (key)  put ... ->      kWritten ->
//
// An offer carries the head of its message. A sender that is out of credit sends a synchronous one,
// with no head, whatever the size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "transport/transfer.h"

namespace tutti::core {

enum class PacketKind : uint32_t {  // NOLINT(performance-enum-size): it leaves Header no padding.
  kWhole,                           // Payload: the message.
  kOffer,                           // Payload: the head of the message. Amount: its whole size.
  kOfferRegion,                     // Payload: the key to the sender's buffer. Amount: its size.
  kAccept,                          // Payload: the key to the receiver's buffer, or nothing.
  kData,                            // Payload: a piece. Amount: its position.
  kFetched,
  kWritten,
  kCredit,   // Amount: the backlog of all messages so far that the receiver no longer holds.
  kProbe,    // Makes a connection, by which the death of the other side shows.
  kFailure,  // Payload: the text of the cause. Amount: its Fault.
};

// These are matched with receives, so they are taken in the order sent.
constexpr bool OpensMessage(PacketKind kind) { return kind <= PacketKind::kOfferRegion; }

// It travels as it lies in memory: like the data, it needs hosts of one byte order.
struct Header {
  PacketKind kind = PacketKind::kWhole;
  int32_t sender = 0;
  // Counts the messages from one rank to another, and so names them. 64 bits never wrap.
  uint64_t number = 0;
  Label label;
  uint64_t amount = 0;
};

using HeaderBytes = std::array<std::byte, sizeof(Header)>;

inline constexpr size_t kLongestKey = 4096;

HeaderBytes EncodeHeader(const Header& header);

// Nothing, unless a rank of a job of `ranks` could have sent it with a payload of that size.
std::optional<Header> DecodeHeader(std::span<const std::byte> bytes, size_t payload_bytes,
                                   int ranks);

}  // namespace tutti::core
