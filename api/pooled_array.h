#pragma once

#include <cstddef>
#include <span>

#include "base/block_pool.h"

namespace tutti::detail {

// An uninitialised array of a trivial type for the length of one call, so that a warm call
// allocates nothing. Made and destroyed under the engine lock.
template <class T>
class PooledArray {
 public:
  PooledArray() = default;
  PooledArray(core::BlockPool& pool, size_t count) : bytes_(pool, sizeof(T[1]) * count) {}

  std::span<T> span() const {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T[1])};
  }

 private:
  core::PooledBytes bytes_;
};

}  // namespace tutti::detail
