// The packets of the network protocol. A message takes one of four ways:
//
//   small                 kEager ->
//   large or synchronous  kReadyToSend ->         <- kClearToSend        kData ... ->
//   RDMA get              kReadyToGet ->   <- get ...        <- kFetched
//   RDMA put              kReadyToSend ->         <- kClearToSend (key)  put ... ->   kWritten ->
//
// A ready-to-send carries the head of its message. A sender that is out of credit sends a
// synchronous one, with no head, whatever the size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "transport/transfer.h"

namespace tutti::core {

enum class PacketKind : uint32_t {  // NOLINT(performance-enum-size): it leaves Header no padding.
  kEager,                           // Payload: the message.
  kReadyToSend,                     // Payload: the head of the message. Amount: its whole size.
  kReadyToGet,                      // Payload: the key to the sender's buffer. Amount: its size.
  kClearToSend,                     // Payload: the key to the receiver's buffer, or nothing.
  kData,                            // Payload: a piece. Amount: its position.
  kFetched,
  kWritten,
  kCredit,   // Amount: the backlog of all messages so far that the receiver no longer holds.
  kProbe,    // Makes a connection, by which the death of the other side shows.
  kFailure,  // Payload: the text of the cause. Amount: its Fault.
};

// These are matched with receives, so they are taken in the order sent.
constexpr bool OpensMessage(PacketKind kind) { return kind <= PacketKind::kReadyToGet; }

// It travels as it lies in memory: like the data, it needs hosts of one byte order.
struct Header {
  PacketKind kind = PacketKind::kEager;
  int32_t sender = 0;
  // Counts the messages from one rank to another, and so names them. 64 bits never wrap.
  uint64_t number = 0;
  MatchKey match_key;
  uint64_t amount = 0;
};

using HeaderBytes = std::array<std::byte, sizeof(Header)>;

inline constexpr size_t kMaxKeyBytes = 4096;

HeaderBytes EncodeHeader(const Header& header);

// Nothing, unless a rank of a job of `ranks` could have sent it with a payload of that size.
std::optional<Header> DecodeHeader(std::span<const std::byte> bytes, size_t payload_bytes,
                                   int ranks);

}  // namespace tutti::core
