// How a log lies in its file. docs/replay.md describes the same for other readers.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>

#include "replay/events.h"

namespace tutti::core::replay {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint32_t kFormatVersion = 3;
// It differs only in that it knows nothing of topologies: it logs a neighbourhood collective as
// Action::kOther, and the making of a graph not at all.
inline constexpr uint32_t kOldestFormatVersion = 2;
inline constexpr std::array<char, 8> kMagic = {'T', 'U', 'T', 'T', 'I', 'L', 'O', 'G'};

// A disk sector, so that a block reaches the disk whole or not at all.
inline constexpr size_t kBlockBytes = 512;

enum class Interface : uint8_t { kApi = 0, kMpi = 1 };

// The start of block 0.
struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kFormatVersion;
  int32_t rank = 0;
  int32_t ranks = 0;
  Interface interface = Interface::kApi;
  uint8_t payloads = 0;
  uint16_t reserved = 0;
  uint32_t run = 0;       // Random, and the same in all the logs of a job.
  uint32_t checksum = 0;  // Of the fields above.
};
static_assert(sizeof(Header) == 32);

// The start of every other block. One store changes it, so a killed process leaves it whole.
struct alignas(8) BlockHeader {
  uint16_t length = 0;   // Of the events that follow.
  uint16_t checked = 0;  // How much of that the checksum covers: all, except in the last block.
  uint32_t checksum = 0;
};

// CRC-32. A block's starts from its number, so that one in the wrong place fails.
uint32_t ExtendChecksum(uint32_t checksum, std::span<const std::byte> bytes);
uint32_t ChecksumOf(const Header& header);

std::string LogPath(const std::string& folder, int rank);

// An event is its kCode and then its fields, each a zigzag varint. Data has its length
// for a field, and then the bytes. A repeat (event_cache.h) has no fields.
template <class T>
inline constexpr auto kKindOf = static_cast<int64_t>(T::kCode);

// Constant for the writer, and not for the reader.
template <class T, class Kind>
concept EventOf = std::same_as<std::remove_const_t<T>, Kind>;

auto FieldsOf(EventOf<CallEvent> auto& e) {
  return std::tie(e.action, e.peer, e.tag, e.communicator);
}
auto FieldsOf(EventOf<EmptyPolls> auto& e) { return std::tie(e.polls, e.actions); }
auto FieldsOf(EventOf<CompletedIndex> auto& e) { return std::tie(e.index); }
auto FieldsOf(EventOf<PollResult> auto& e) { return std::tie(e.picks); }
auto FieldsOf(EventOf<Match> auto& e) { return std::tie(e.operation, e.source, e.cancelled); }
auto FieldsOf(EventOf<Outcome> auto& e) {
  return std::tie(e.operation, e.source, e.tag, e.bytes, e.cancelled, e.error);
}
auto FieldsOf(EventOf<End> auto& /*e*/) { return std::tie(); }

}  // namespace tutti::core::replay
