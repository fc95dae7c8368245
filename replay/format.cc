#include "replay/format.h"

#include <libdeflate.h>

namespace tutti::core::replay {

uint32_t ExtendChecksum(uint32_t checksum, std::span<const std::byte> bytes) {
  // A null pointer would ask for the starting value.
  return bytes.empty() ? checksum : libdeflate_crc32(checksum, bytes.data(), bytes.size());
}

uint32_t ChecksumOf(const Header& header) {
  return ExtendChecksum(0, std::as_bytes(std::span(&header, 1)).first(offsetof(Header, checksum)));
}

std::string LogPath(const std::string& folder, int rank) {
  return folder + "/rank-" + std::to_string(rank) + ".log";
}

}  // namespace tutti::core::replay
