// Vector loops that copy at least a cache line. copy.h chooses among them and memcpy.
#pragma once

#include <cstddef>

namespace tutti::core {

void CopyByLoop(std::byte* to, const std::byte* from, size_t bytes);
void CopyByFourStreams(std::byte* to, const std::byte* from, size_t bytes);
// A release store after it covers the bytes.
void CopyByStreamingStores(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace tutti::core
