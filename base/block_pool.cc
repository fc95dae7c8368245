#include "base/block_pool.h"

namespace tutti::core {

BlockPool::~BlockPool() {
  for (IdleBlock* block : idle_) {
    while (block != nullptr) Release(std::exchange(block, block->next));
  }
}

void BlockPool::Trim() {
  for (size_t size_class = kFirstLargeClass; size_class < idle_.size(); ++size_class) {
    IdleBlock*& idle = idle_[size_class];
    while (idle != nullptr) Release(std::exchange(idle, idle->next));
  }
  idle_large_bytes_ = 0;
}

std::byte* BlockPool::Allocate(size_t size_class) {
  return static_cast<std::byte*>(
      ::operator new(size_t{1} << size_class, std::align_val_t{kCacheLine}));
}

void BlockPool::Release(void* block) { ::operator delete(block, std::align_val_t{kCacheLine}); }

}  // namespace tutti::core
