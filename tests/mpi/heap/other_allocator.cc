// An allocator that a user might preload. Like jemalloc, it holds its lock across a fork.

#include <pthread.h>

#include <cstddef>

namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
size_t calls = 0;

void Lock() { pthread_mutex_lock(&mutex); }
void Unlock() { pthread_mutex_unlock(&mutex); }

void Count() {
  Lock();
  ++calls;
  Unlock();
}

[[gnu::constructor]] void WatchForks() { pthread_atfork(Lock, Unlock, Unlock); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(size_t bytes);
void __libc_free(void* block);

size_t OtherAllocatorCalls() { return calls; }

void* malloc(size_t bytes) noexcept {
  Count();
  return __libc_malloc(bytes);
}

void free(void* block) noexcept {
  Count();
  __libc_free(block);
}

}  // extern "C"
#pragma GCC visibility pop
