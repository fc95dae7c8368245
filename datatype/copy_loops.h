// A vector loop that copies at least a cache line. copy.cc chooses between it and memcpy.
#pragma once

#include <cstddef>

namespace tutti::core {

void CopyByLoop(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace tutti::core
