// Objects that are constructed once and then reused, so that a warm operation allocates nothing.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace tutti::core {

template <class T>
class ObjectPool {
 public:
  // `arguments` go to T's constructor, and only when no idle object is left.
  template <class... Arguments>
  T& Take(Arguments&... arguments) {
    if (idle_count_ == 0) [[unlikely]] {
      return Grow(arguments...);
    }
    return *idle_[--idle_count_];
  }

  void Return(T& object) { idle_[idle_count_++] = &object; }

  size_t in_use() const { return all_.size() - idle_count_; }

 private:
  template <class... Arguments>
  [[gnu::noinline]] T& Grow(Arguments&... arguments) {
    idle_.push_back(nullptr);
    return *all_.emplace_back(std::make_unique<T>(arguments...));
  }

  size_t idle_count_ = 0;
  std::vector<T*> idle_;  // As long as all_, so that Return cannot fail.
  std::vector<std::unique_ptr<T>> all_;
};

}  // namespace tutti::core
