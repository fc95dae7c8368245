#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace tutti::core {

// Maps shared pages for writing, all at once. False if they cannot be had, which would otherwise
// show as SIGBUS. A kernel before 5.14 does not know the advice, and maps them as they are used.
inline bool Populate(void* start, size_t bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which glibc has only from 2.35 on.
  const size_t misfit = reinterpret_cast<uintptr_t>(start) % getpagesize();
  return madvise(static_cast<std::byte*>(start) - misfit, bytes + misfit, kPopulateWrite) == 0 ||
         errno == EINVAL;
}

}  // namespace tutti::core
