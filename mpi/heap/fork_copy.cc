// UCX and Open MPI hook libc's mmap, mremap and munmap with code that locks and allocates, so this
// file makes the system calls itself.

#include "mpi/heap/fork_copy.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace tutti::core::mpi {
namespace {

bool HostHasSwap() {
  struct sysinfo machine{};
  return sysinfo(&machine) != 0 || machine.totalswap != 0;
}

// Reading a page of shared memory that was never written would allocate it.
void CopyResidentPages(std::span<std::byte> from, std::byte* to) {
  const auto page = static_cast<size_t>(getpagesize());
  std::array<unsigned char, 1024> resident;
  for (size_t at = 0; at < from.size();) {
    const size_t end = std::min(from.size(), at + resident.size() * page);
    if (mincore(&from[at], end - at, resident.data()) != 0) resident.fill(1);
    for (size_t i = 0; at < end; ++i, at += page) {
      if ((resident[i] & 1) != 0) std::memcpy(to + at, &from[at], std::min(page, end - at));
    }
  }
}

}  // namespace

void ForkCopy::Begin(std::span<std::byte> original) {
  const long address = syscall(SYS_mmap, nullptr, original.size(), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
  original_ = original;
  copy_ = address == -1 ? nullptr : reinterpret_cast<std::byte*>(address);
  absent_pages_are_holes_ = !HostHasSwap();
}

void ForkCopy::Add(std::span<std::byte> part) {
  if (copy_ == nullptr) return;
  std::byte* to = copy_ + (part.data() - original_.data());
  if (absent_pages_are_holes_) {
    CopyResidentPages(part, to);
  } else {
    std::memcpy(to, part.data(), part.size());
  }
}

void ForkCopy::Discard() {
  if (copy_ != nullptr) syscall(SYS_munmap, copy_, original_.size());
  *this = {};
}

bool ForkCopy::ReplaceOriginal() {
  const ForkCopy taken = std::exchange(*this, {});
  const size_t bytes = taken.original_.size();
  if (bytes == 0) return true;
  return taken.copy_ != nullptr &&
         syscall(SYS_mremap, taken.copy_, bytes, bytes, long{MREMAP_MAYMOVE | MREMAP_FIXED},
                 taken.original_.data()) != -1;
}

}  // namespace tutti::core::mpi
