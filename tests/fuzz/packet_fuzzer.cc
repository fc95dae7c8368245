// The input is a payload's size and a network header. What is accepted must be in range, and must
// encode to the same bytes.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "transport/net/packet.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace core = tutti::core;
  constexpr int kRanks = 1000;
  uint32_t payload_bytes = 0;
  if (size < sizeof payload_bytes) return 0;
  std::memcpy(&payload_bytes, data, sizeof payload_bytes);
  const auto bytes = std::as_bytes(std::span(data, size)).subspan(sizeof payload_bytes);
  const std::optional<core::Header> header = core::DecodeHeader(bytes, payload_bytes, kRanks);
  if (header && (header->sender < 0 || header->sender >= kRanks ||
                 header->kind > core::PacketKind::kFailure ||
                 !std::ranges::equal(core::EncodeHeader(*header), bytes))) {
    std::abort();
  }
  return 0;
}
