#pragma once

#include <sys/resource.h>

#include <cstddef>

namespace tutti::core {

// Making any file larger than this, even one in memory, would raise SIGXFSZ.
inline size_t MaxFileBytes() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

}  // namespace tutti::core
