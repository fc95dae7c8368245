#include "transport/shm/shared_heap.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/huge_pages.h"

namespace tutti::core {
namespace {

// Of a process's 128 TiB of addresses, for the regions of all ranks.
constexpr size_t kMostAddressSpace = size_t{1} << 42;

size_t RoundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// A huge page has to be aligned alike in the file and in memory.
void* MapAligned(const FileDescriptor& file, size_t bytes) {
  void* room = mmap(nullptr, bytes + kHugePageBytes, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return MAP_FAILED;
  const size_t head = -reinterpret_cast<uintptr_t>(room) % kHugePageBytes;
  std::byte* start = static_cast<std::byte*>(room) + head;
  if (head != 0) munmap(room, head);
  munmap(start + bytes, kHugePageBytes - head);
  void* base = mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE | MAP_FIXED,
                    file.get(), 0);
  if (base == MAP_FAILED) munmap(start, bytes);
  return base;
}

// They read as zeros afterwards, which calloc relies on.
void ReturnPages(std::byte* start, size_t length) {
  if (madvise(start, length, MADV_REMOVE) == 0) return;
  munlock(start, length);  // The kernel refuses to remove locked pages.
  if (madvise(start, length, MADV_REMOVE) != 0) std::memset(start, 0, length);
}

}  // namespace

size_t SharedHeap::FileBytes(int local_ranks) {
  struct sysinfo machine{};
  sysinfo(&machine);
  const size_t memory = std::bit_ceil(size_t{machine.totalram} * machine.mem_unit);
  const size_t region = std::min(memory, std::bit_floor(kMostAddressSpace / local_ranks));
  // Ranks allocate alike, and a copy is up to a tenth slower between addresses that agree in all
  // their low bits. So the regions lie no power of two apart.
  return (region + kHugePageBytes) * local_ranks;
}

std::shared_ptr<SharedHeap> SharedHeap::Map(FileDescriptor file, int local_rank, int local_ranks) {
  const off_t end = lseek(file.get(), 0, SEEK_END);
  if (end <= 0) return nullptr;
  const auto bytes = static_cast<size_t>(end);
  void* base = MapAligned(file, bytes);
  if (base == MAP_FAILED) return nullptr;
  madvise(base, bytes, MADV_DONTDUMP);  // A core dump would fill every hole of the file.
  const std::span all(static_cast<std::byte*>(base), bytes);
  const size_t region = bytes / local_ranks;
  return std::make_shared<SharedHeap>(std::move(file), all,
                                      all.subspan(local_rank * region, region));
}

SharedHeap::SharedHeap(FileDescriptor file, std::span<std::byte> all, std::span<std::byte> mine)
    : file_(std::move(file)), all_(all), mine_(mine), free_{{mine.data(), mine.size()}} {}

SharedHeap::~SharedHeap() { munmap(all_.data(), all_.size()); }

// UCX and Open MPI hook madvise with code that locks and allocates, which may lead back here. So it
// is never called with the mutex held.
void* SharedHeap::Allocate(size_t bytes, size_t alignment) {
  if (bytes > mine_.size() || alignment > mine_.size()) return nullptr;
  const auto page = static_cast<size_t>(getpagesize());
  bytes = RoundUp(std::max<size_t>(bytes, 1), page);
  std::unique_lock lock(mutex_);
  for (const auto& run : free_) {
    const auto [start, length] = run;
    const auto address = reinterpret_cast<uintptr_t>(start);
    const size_t gap = RoundUp(address, std::max(alignment, page)) - address;
    if (gap + bytes > length) continue;
    std::byte* block = start + gap;
    free_.erase(start);
    if (gap != 0) free_.emplace(start, gap);
    if (gap + bytes != length) free_.emplace(block + bytes, length - gap - bytes);
    allocated_.emplace(block, bytes);
    lock.unlock();
    // For good, and with the gap: the kernel allows a process only so many distinct ranges.
    madvise(start, gap + bytes, MADV_DODUMP);
    return block;
  }
  return nullptr;
}

void SharedHeap::Free(void* block) {
  std::unique_lock lock(mutex_);
  const auto allocation = allocated_.extract(block);
  if (allocation.empty()) return;
  auto* start = static_cast<std::byte*>(block);
  size_t length = allocation.mapped();
  lock.unlock();
  ReturnPages(start, length);
  lock.lock();
  if (const auto next = free_.extract(start + length)) length += next.mapped();
  const auto before = std::make_reverse_iterator(free_.lower_bound(start));
  if (before != free_.rend() && before->first + before->second == start) {
    before->second += length;
  } else {
    free_.emplace(start, length);
  }
}

size_t SharedHeap::SizeOf(const void* block) const {
  const std::lock_guard lock(mutex_);
  const auto allocation = allocated_.find(block);
  return allocation == allocated_.end() ? 0 : allocation->second;
}

}  // namespace tutti::core
