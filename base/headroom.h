// What the process's limits still allow. Libraries such as UCX abort when they reach one, so Tutti
// asks before it brings them in. Needs libc alone.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

namespace tutti::core {

inline bool CanOpenDescriptors(int count) {
  for (int number = getdtablesize(); number > 0 && count > 0;) {
    if (fcntl(--number, F_GETFD) < 0) --count;
  }
  return count == 0;
}

inline bool CanMap(size_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace tutti::core
