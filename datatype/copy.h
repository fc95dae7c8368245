// Copies of contiguous bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tutti::core {

// From about here on, the best way to copy depends on the processor and on where the bytes lie.
inline constexpr size_t kMinBulkBytes = 2048;

// Streaming stores go past the caches, and spare the fetch of the lines that they overwrite.
enum class Stores : uint8_t { kCached, kStreaming };

// For at least kMinBulkBytes.
void CopyBulk(std::byte* to, const std::byte* from, size_t bytes);

// With streaming stores. Other cores may see them late, and out of order, until FlushStreams.
void StreamBytes(std::byte* to, const std::byte* from, size_t bytes);
void FlushStreams();

inline void CopyBytes(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == sizeof(double)) {  // The commonest message, which is not worth a call.
    std::memcpy(to, from, sizeof(double));
  } else if (bytes >= kMinBulkBytes) {
    CopyBulk(to, from, bytes);
  } else if (bytes != 0) {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace tutti::core
