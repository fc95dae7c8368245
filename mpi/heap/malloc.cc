// The library that `tutti exec --shared-heap` preloads. It needs libc alone, and passes every call
// to the allocator behind it until the adapter, after MPI_Init, offers a place for large blocks.

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "mpi/heap/interface.h"

namespace tutti::core::mpi {
namespace {

constexpr size_t kMallocAlignment = alignof(std::max_align_t);

// dlsym may ask for memory while it looks these up, and copes with a refusal.
struct Allocator {
  void* (*malloc)(size_t) = [](size_t) -> void* { return nullptr; };
  void* (*calloc)(size_t, size_t) = [](size_t, size_t) -> void* { return nullptr; };
  void (*free)(void*) = [](void*) {};
  void* (*realloc)(void*, size_t) = nullptr;
  void* (*memalign)(size_t, size_t) = nullptr;
  void* (*aligned_alloc)(size_t, size_t) = nullptr;
  int (*posix_memalign)(void**, size_t, size_t) = nullptr;
  size_t (*malloc_usable_size)(void*) = nullptr;
};

constinit Allocator next_allocator;
constinit bool looked_up = false;  // Before there is a second thread: starting one allocates.
constinit std::atomic<LargeBlocks*> large_blocks = nullptr;

template <class Function>
void LookUp(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

[[gnu::cold]] void LookUpNext() {
  looked_up = true;
  Allocator found;
  LookUp(found.malloc, "malloc");
  LookUp(found.calloc, "calloc");
  LookUp(found.free, "free");
  LookUp(found.realloc, "realloc");
  LookUp(found.memalign, "memalign");
  LookUp(found.aligned_alloc, "aligned_alloc");
  LookUp(found.posix_memalign, "posix_memalign");
  LookUp(found.malloc_usable_size, "malloc_usable_size");
  next_allocator = found;
}

const Allocator& Next() {
  if (!looked_up) LookUpNext();
  return next_allocator;
}

LargeBlocks* SourceOf(size_t bytes) {
  return bytes >= kSmallestSharedBlock ? large_blocks.load(std::memory_order_acquire) : nullptr;
}

LargeBlocks* OwnerOf(const void* block) {
  LargeBlocks* blocks = large_blocks.load(std::memory_order_acquire);
  return blocks != nullptr && blocks->Owns(block) ? blocks : nullptr;
}

// Null leaves the call to the next allocator, which also judges odd alignments.
void* AllocateShared(size_t bytes, size_t alignment) {
  LargeBlocks* blocks = SourceOf(bytes);
  if (blocks == nullptr || !std::has_single_bit(alignment)) return nullptr;
  return blocks->Allocate(bytes, alignment);
}

void* Allocate(size_t bytes) {
  void* block = AllocateShared(bytes, kMallocAlignment);
  return block != nullptr ? block : Next().malloc(bytes);
}

[[noreturn]] void ReportStray(const char* call, void* block) {
  std::fprintf(stderr, "tutti: %s(%p): that block was freed before, or never allocated\n", call,
               block);
  std::abort();
}

void* ReallocateShared(LargeBlocks& owner, void* block, size_t bytes) {
  if (owner.ResizeInPlace(block, bytes)) return block;
  const size_t old_bytes = owner.SizeOf(block);
  if (old_bytes == 0) ReportStray("realloc", block);
  void* moved = nullptr;
  if (bytes != 0) {
    moved = Allocate(bytes);
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, block, std::min(bytes, old_bytes));
  }
  owner.Free(block);
  return moved;
}

void* ReallocatePrivate(void* block, size_t bytes) {
  void* moved = AllocateShared(bytes, kMallocAlignment);
  if (moved == nullptr) return Next().realloc(block, bytes);
  if (block != nullptr) {
    std::memcpy(moved, block, std::min(bytes, Next().malloc_usable_size(block)));
    Next().free(block);
  }
  return moved;
}

// Who was told that a fork begins, which may be nobody even if there is somebody when it ends.
[[gnu::tls_model("initial-exec")]] constinit thread_local LargeBlocks* forking = nullptr;

void BeforeFork() {
  forking = large_blocks.load(std::memory_order_acquire);
  if (forking != nullptr) forking->BeforeFork();
}

void AfterForkInParent() {
  if (forking != nullptr) forking->AfterForkInParent();
}

void AfterForkInChild() {
  if (forking != nullptr) forking->AfterForkInChild();
}

// This library is linked to start first, so its handlers run closest to the fork: the child's
// copies hold what other handlers wrote before it, and are in place when they write after it.
[[gnu::constructor]] void WatchForks() {
  pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void tutti_divert_malloc(LargeBlocks& blocks) {
  large_blocks.store(&blocks, std::memory_order_release);
}

void* malloc(size_t bytes) noexcept { return Allocate(bytes); }

void* calloc(size_t count, size_t size) noexcept {
  size_t bytes = 0;
  LargeBlocks* blocks = __builtin_mul_overflow(count, size, &bytes) ? nullptr : SourceOf(bytes);
  void* block = blocks != nullptr ? blocks->AllocateZeroed(bytes) : nullptr;
  return block != nullptr ? block : Next().calloc(count, size);
}

void* realloc(void* block, size_t bytes) noexcept {
  if (LargeBlocks* owner = OwnerOf(block)) return ReallocateShared(*owner, block, bytes);
  return ReallocatePrivate(block, bytes);
}

void* memalign(size_t alignment, size_t bytes) noexcept {
  void* block = AllocateShared(bytes, alignment);
  return block != nullptr ? block : Next().memalign(alignment, bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  void* block = AllocateShared(bytes, alignment);
  return block != nullptr ? block : Next().aligned_alloc(alignment, bytes);
}

int posix_memalign(void** result, size_t alignment, size_t bytes) noexcept {
  void* block = alignment >= sizeof(void*) ? AllocateShared(bytes, alignment) : nullptr;
  if (block == nullptr) return Next().posix_memalign(result, alignment, bytes);
  *result = block;
  return 0;
}

size_t malloc_usable_size(void* block) noexcept {
  LargeBlocks* owner = OwnerOf(block);
  return owner != nullptr ? owner->SizeOf(block) : Next().malloc_usable_size(block);
}

void free(void* block) noexcept {
  LargeBlocks* owner = OwnerOf(block);
  if (owner == nullptr) return Next().free(block);
  if (!owner->Free(block)) ReportStray("free", block);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tutti::core::mpi
