// The input is a recorded log. Whatever is accepted must print. Few changes get past a checksum, so
// the input is tried once more with all its checksums put right.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "replay/reader.h"

namespace tutti::core::replay {
namespace {

void Read(std::span<const std::byte> bytes) {
  absl::StatusOr<Reader> reader = Reader::Parse(bytes);
  if (!reader.ok()) return;
  while (const std::optional<Event> event = reader->Next()) {
    if (Describe(*event).empty()) std::abort();
  }
}

void MendChecksums(std::span<std::byte> bytes) {
  if (bytes.size() < sizeof(Header)) return;
  Header header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  header.checksum = ChecksumOf(header);
  std::memcpy(bytes.data(), &header, sizeof(header));
  for (size_t start = kBlockBytes; start + sizeof(BlockHeader) <= bytes.size();
       start += kBlockBytes) {
    BlockHeader seal;
    std::memcpy(&seal, &bytes[start], sizeof(seal));
    const std::span events = bytes.subspan(start + sizeof(BlockHeader));
    seal.checksum = ExtendChecksum(start / kBlockBytes,
                                   events.first(std::min<size_t>(seal.checked, events.size())));
    std::memcpy(&bytes[start], &seal, sizeof(seal));
  }
}

}  // namespace
}  // namespace tutti::core::replay

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::span input = std::as_bytes(std::span(data, size));
  std::vector<std::byte> bytes(input.begin(), input.end());
  tutti::core::replay::Read(bytes);
  tutti::core::replay::MendChecksums(bytes);
  tutti::core::replay::Read(bytes);
  return 0;
}
