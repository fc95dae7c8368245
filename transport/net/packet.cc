#include "transport/net/packet.h"

#include <bit>
#include <cstring>
#include <type_traits>

#include "base/error.h"

namespace tutti::core {
namespace {

static_assert(std::has_unique_object_representations_v<Header>, "padding would go on the wire");

// Beyond any address space, and low enough that a position plus a size cannot overflow.
constexpr uint64_t kMaxAmount = uint64_t{1} << 62;

bool Fits(const Header& header, size_t payload_bytes) {
  switch (header.kind) {
    case PacketKind::kEager:
      return true;
    case PacketKind::kReadyToSend:
      return payload_bytes <= header.amount;
    case PacketKind::kReadyToGet:
      return payload_bytes != 0 && payload_bytes <= kMaxKeyBytes;
    case PacketKind::kClearToSend:
      return payload_bytes <= kMaxKeyBytes;
    case PacketKind::kData:
      return payload_bytes != 0;
    case PacketKind::kFetched:
    case PacketKind::kWritten:
    case PacketKind::kCredit:
    case PacketKind::kProbe:
      return payload_bytes == 0;
    case PacketKind::kFailure:
      return header.amount != static_cast<uint64_t>(Fault::kNone) &&
             header.amount <= static_cast<uint64_t>(Fault::kMemory);
  }
  return false;
}

}  // namespace

HeaderBytes EncodeHeader(const Header& header) { return std::bit_cast<HeaderBytes>(header); }

std::optional<Header> DecodeHeader(std::span<const std::byte> bytes, size_t payload_bytes,
                                   int ranks) {
  Header header;
  if (bytes.size() != sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.sender < 0 || header.sender >= ranks) return std::nullopt;
  if (header.amount > kMaxAmount || !Fits(header, payload_bytes)) return std::nullopt;
  return header;
}

}  // namespace tutti::core
