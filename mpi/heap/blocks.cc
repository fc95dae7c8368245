#include "mpi/heap/blocks.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace tutti::core::mpi {
namespace {

// As much as glibc's malloc keeps at the top of its heap before it trims.
constexpr size_t kMaxSpareBytes = 64 << 20;
constexpr size_t kMaxSpares = 256;

// Four sizes to each doubling, so that blocks can grow and be reused. Unused pages cost nothing.
size_t CapacityFor(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 4, getpagesize());
  return (bytes + step - 1) / step * step;
}

// Going on would write to the parent's memory.
[[noreturn]] void EndChild() {
  constexpr std::string_view kMessage =
      "tutti: no memory for a forked child's copy of the shared heap; run without --shared-heap\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(EXIT_FAILURE);
}

}  // namespace

HeapBlocks::HeapBlocks(std::shared_ptr<SharedHeap> heap) : heap_(std::move(heap)) {
  spares_.reserve(kMaxSpares);
}

absl::Status HeapBlocks::ServeMalloc(std::shared_ptr<SharedHeap> heap) {
  if (heap == nullptr)
    return Error(Fault::kSystem, "the ranks of this host cannot share a file for it");
  void* divert = dlsym(RTLD_DEFAULT, kDivertMallocSymbol);
  if (divert == nullptr) return Error(Fault::kSystem, "it was not on when `tutti exec` ran");
  // Never released: a program may use its blocks after MPI_Finalize.
  reinterpret_cast<DivertMallocFunction*>(divert)(*new HeapBlocks(std::move(heap)));
  return absl::OkStatus();
}

void* HeapBlocks::Allocate(size_t bytes, size_t alignment) {
  void* block = Reuse(bytes, alignment);
  return block != nullptr ? block : AllocateFresh(bytes, alignment);
}

void* HeapBlocks::AllocateZeroed(size_t bytes) {
  void* block = Reuse(bytes, 1);
  if (block != nullptr) return std::memset(block, 0, bytes);
  block = AllocateFresh(bytes, 1);
  if (block != nullptr) SharedHeap::ReturnPages(block, CapacityFor(bytes));
  return block;
}

void* HeapBlocks::Reuse(size_t bytes, size_t alignment) {
  if (in_child_) return nullptr;
  const std::lock_guard lock(mutex_);
  for (size_t i = spares_.size(); i-- > 0;) {
    Extent& extent = spares_[i].mapped();
    std::byte* start = spares_[i].key();
    if (!extent.Suits(bytes) || reinterpret_cast<uintptr_t>(start) % alignment != 0) continue;
    extent.used = bytes;
    live_.insert(TakeSpare(i));
    return start;
  }
  return nullptr;
}

void* HeapBlocks::AllocateFresh(size_t bytes, size_t alignment) {
  if (in_child_ || bytes > heap_->region_bytes()) return nullptr;
  const size_t capacity = CapacityFor(bytes);
  auto* start = static_cast<std::byte*>(heap_->Allocate(capacity, alignment));
  if (start == nullptr) {
    if (!warned_.test_and_set()) Notify("the shared heap cannot grow, so some blocks are private");
    return nullptr;
  }
  Blocks fresh = {{start, {.used = bytes, .capacity = capacity}}};
  const std::lock_guard lock(mutex_);
  live_.merge(fresh);
  return start;
}

size_t HeapBlocks::SizeOf(const void* block) {
  const std::lock_guard lock(mutex_);
  const auto found = live_.find(block);
  return found == live_.end() ? 0 : found->second.used;
}

bool HeapBlocks::ResizeInPlace(void* block, size_t bytes) {
  std::unique_lock lock(mutex_);
  const auto found = live_.find(block);
  if (found == live_.end()) return false;
  Extent& extent = found->second;
  if (bytes > extent.capacity && bytes <= heap_->region_bytes() && !in_child_) {
    lock.unlock();
    if (!heap_->Extend(block, CapacityFor(bytes))) return false;
    lock.lock();
    extent.capacity = CapacityFor(bytes);
  }
  if (!extent.Suits(bytes)) return false;
  extent.used = bytes;
  return true;
}

bool HeapBlocks::Free(void* block) {
  std::unique_lock lock(mutex_);
  Block freed = live_.extract(static_cast<std::byte*>(block));
  if (freed.empty()) return false;
  const size_t capacity = freed.mapped().capacity;
  if (in_child_ || capacity > kMaxSpareBytes) {
    lock.unlock();
    Release(std::move(freed));
    return true;
  }
  while (spares_.size() == kMaxSpares || spare_bytes_ + capacity > kMaxSpareBytes) {
    Block oldest = TakeSpare(0);
    lock.unlock();
    Release(std::move(oldest));
    lock.lock();
  }
  spare_bytes_ += capacity;
  spares_.push_back(std::move(freed));
  return true;
}

HeapBlocks::Block HeapBlocks::TakeSpare(size_t index) {
  Block spare = std::move(spares_[index]);
  spares_.erase(spares_.begin() + static_cast<ptrdiff_t>(index));
  spare_bytes_ -= spare.mapped().capacity;
  return spare;
}

void HeapBlocks::Release(Block block) {
  if (in_child_) {
    madvise(block.key(), block.mapped().capacity, MADV_DONTNEED);
  } else {
    heap_->Free(block.key());
  }
}

void HeapBlocks::BeforeFork() {
  mutex_.lock();
  if (in_child_ || live_.empty()) return;
  const auto& [last, last_extent] = *live_.rbegin();
  fork_copy_.Begin({live_.begin()->first, last + last_extent.capacity});
  for (const auto& [start, extent] : live_) fork_copy_.Add({start, extent.used});
}

void HeapBlocks::AfterForkInParent() {
  fork_copy_.Discard();
  mutex_.unlock();
}

void HeapBlocks::AfterForkInChild() {
  if (!fork_copy_.ReplaceOriginal()) EndChild();
  in_child_ = true;
  mutex_.unlock();
}

}  // namespace tutti::core::mpi
