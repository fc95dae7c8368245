#include "transport/shm/shared_heap.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tutti::core {
namespace {

constexpr size_t kGrowthBytes = 2 << 20;
// A smaller hole keeps its pages for the next block, as in glibc's heap. Returning them takes a
// lock on the file, for which all ranks of the host would queue.
constexpr size_t kMinReturnedHole = 256 << 10;

size_t RoundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// UCX and Open MPI hook libc's mmap with code that locks and allocates, which may lead back here.
std::byte* MapUnhooked(void* hint, size_t bytes, long protection, long flags, long file = -1,
                       size_t offset = 0) {
  const long address = syscall(SYS_mmap, hint, bytes, protection, flags, file, offset);
  return address == -1 ? nullptr : reinterpret_cast<std::byte*>(address);
}

// The low end of a wide gap in the address space, which stays unreserved. The kernel fills a gap
// from its high end, so the heap can grow from here for as long as the process has room at all.
std::byte* FindGap(size_t bytes) {
  for (; bytes >= kGrowthBytes; bytes /= 2) {
    std::byte* gap = MapUnhooked(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
    if (gap == nullptr) continue;
    syscall(SYS_munmap, gap, bytes);
    return gap;
  }
  return nullptr;
}

}  // namespace

size_t SharedHeap::FileBytes(int local_ranks) {
  struct sysinfo machine{};
  sysinfo(&machine);
  return std::bit_ceil(size_t{machine.totalram} * machine.mem_unit) * local_ranks;
}

SharedHeap::SharedHeap(FileDescriptor file, int local_rank, int local_ranks)
    : file_(std::move(file)),
      region_bytes_(lseek(file_.get(), 0, SEEK_END) / local_ranks),
      local_rank_(local_rank),
      views_(local_ranks) {}

SharedHeap::~SharedHeap() {
  if (mapped_bytes_ != 0) munmap(base_, mapped_bytes_);
  for (const std::span<std::byte> view : views_) {
    if (!view.empty()) munmap(view.data(), view.size());
  }
}

void* SharedHeap::Allocate(size_t bytes, size_t alignment) {
  if (bytes > region_bytes_ || alignment > region_bytes_) return nullptr;
  const auto page = static_cast<size_t>(getpagesize());
  bytes = RoundUp(std::max<size_t>(bytes, 1), page);
  alignment = std::max(alignment, page);
  const std::lock_guard lock(mutex_);
  std::byte* block = TakeFreeRun(bytes, alignment);
  if (block == nullptr && Grow(bytes + alignment - page)) block = TakeFreeRun(bytes, alignment);
  if (block != nullptr) allocated_.emplace(block, bytes);
  return block;
}

// From the shortest run that is sure to hold it.
std::byte* SharedHeap::TakeFreeRun(size_t bytes, size_t alignment) {
  const auto run = free_by_length_.lower_bound({bytes + alignment - getpagesize(), nullptr});
  if (run == free_by_length_.end()) return nullptr;
  std::byte* start = run->second;
  const auto address = reinterpret_cast<uintptr_t>(start);
  const size_t gap = RoundUp(address, alignment) - address;
  const size_t length = EraseRun(start);
  InsertRun(start, gap);
  InsertRun(start + gap + bytes, length - gap - bytes);
  return start + gap;
}

// Erases the runs on both sides, and returns all three as one.
std::span<std::byte> SharedHeap::JoinNeighbours(std::span<std::byte> run) {
  std::byte* start = run.data();
  size_t length = run.size() + EraseRun(start + run.size());
  const auto before = std::make_reverse_iterator(free_.lower_bound(start));
  if (before != free_.rend() && before->first + before->second == start) {
    start = before->first;
    length += EraseRun(start);
  }
  return {start, length};
}

void SharedHeap::AddFreeRun(std::span<std::byte> run) {
  run = JoinNeighbours(run);
  InsertRun(run.data(), run.size());
}

void SharedHeap::InsertRun(std::byte* start, size_t length) {
  if (length == 0) return;
  free_.emplace(start, length);
  free_by_length_.emplace(length, start);
}

// Returns the length of the run that began there, or 0.
size_t SharedHeap::EraseRun(std::byte* start) {
  const auto run = free_.extract(start);
  if (run.empty()) return 0;
  free_by_length_.erase({run.mapped(), start});
  return run.mapped();
}

bool SharedHeap::Extend(void* block, size_t bytes) {
  if (bytes > region_bytes_) return false;
  const std::lock_guard lock(mutex_);
  size_t& length = allocated_.at(block);
  const size_t more = RoundUp(bytes, getpagesize()) - length;
  std::byte* end = static_cast<std::byte*>(block) + length;
  const auto next = free_.find(end);
  const size_t room = next != free_.end() ? next->second : 0;
  if (room < more && (end + room != base_ + mapped_bytes_ || !Grow(more))) return false;
  InsertRun(end + more, EraseRun(end) - more);
  length += more;
  return true;
}

// Makes the last free run at least `bytes` long.
bool SharedHeap::Grow(size_t bytes) {
  const size_t mapped = mapped_bytes_.load(std::memory_order_relaxed);
  if (!free_.empty() && free_.rbegin()->first + free_.rbegin()->second == base_ + mapped) {
    bytes -= std::min(bytes, free_.rbegin()->second);
  }
  bytes = RoundUp(bytes, kGrowthBytes);
  if (bytes > region_bytes_ - mapped) return false;
  std::byte* wanted = mapped == 0 ? FindGap(region_bytes_) : base_ + mapped;
  std::byte* start = MapUnhooked(wanted, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                                 local_rank_ * region_bytes_ + mapped);
  if (start == nullptr) return false;
  if (mapped == 0) {
    base_ = start;
  } else if (start != wanted) {
    syscall(SYS_munmap, start, bytes);
    return false;
  }
  mapped_bytes_.store(mapped + bytes, std::memory_order_release);
  AddFreeRun({start, bytes});
  return true;
}

void SharedHeap::Free(void* block) {
  std::unique_lock lock(mutex_);
  const auto allocation = allocated_.extract(block);
  if (allocation.empty()) return;
  auto* start = static_cast<std::byte*>(block);
  const std::span hole = JoinNeighbours({start, allocation.mapped()});
  if (hole.size() >= kMinReturnedHole) {
    // Pages further from the block were in a large hole already.
    const size_t offset = start - hole.data();
    const size_t first = offset - std::min(offset, kMinReturnedHole);
    const size_t end = std::min(offset + allocation.mapped() + kMinReturnedHole, hole.size());
    lock.unlock();  // Registration caches must hear of this, so it goes through their hooks.
    ReturnPages(&hole[first], end - first);
    lock.lock();
  }
  AddFreeRun(hole);
}

void SharedHeap::ReturnPages(void* start, size_t bytes) {
  if (madvise(start, bytes, MADV_REMOVE) == 0) return;
  munlock(start, bytes);  // The kernel refuses to remove locked pages.
  if (madvise(start, bytes, MADV_REMOVE) != 0) std::memset(start, 0, bytes);
}

size_t SharedHeap::SizeOf(const void* block) const {
  const std::lock_guard lock(mutex_);
  const auto allocation = allocated_.find(block);
  return allocation == allocated_.end() ? 0 : allocation->second;
}

std::byte* SharedHeap::View(int local_peer, size_t offset, size_t bytes) {
  if (offset > region_bytes_ || bytes > region_bytes_ - offset) return nullptr;
  std::span<std::byte>& view = views_[local_peer];
  if (offset + bytes > view.size()) {
    const size_t size = RoundUp(offset + bytes, kGrowthBytes);
    void* start = view.empty() ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                      file_.get(), static_cast<off_t>(local_peer * region_bytes_))
                               : mremap(view.data(), view.size(), size, MREMAP_MAYMOVE);
    if (start == MAP_FAILED) return nullptr;
    madvise(start, size, MADV_DONTDUMP);
    view = {static_cast<std::byte*>(start), size};
  }
  return view.data() + offset;
}

}  // namespace tutti::core
