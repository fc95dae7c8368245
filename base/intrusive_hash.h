// A hash table whose links live in its elements, so that it allocates only when it grows.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/intrusive_list.h"

namespace tutti::core {

template <class T>
class HashLink : public ListNode<> {
  template <class>
  friend class IntrusiveHash;

  T* element_ = nullptr;
  uint64_t key_ = 0;
};

// T has a member `HashLink<T> hashed`. Elements with one key stay in the order of their insertion.
template <class T>
class IntrusiveHash {
 public:
  bool empty() const { return size_ == 0; }

  void Insert(T& element, uint64_t key) {
    if (size_ == capacity_) Grow();
    ++size_;
    element.hashed.element_ = &element;
    element.hashed.key_ = key;
    BucketOf(key).PushBack(element.hashed);
  }
  void Erase(T& element) {
    element.hashed.Unlink();
    --size_;
  }

  // The earliest element with that key that `accepts`, or null.
  template <class Predicate>
  T* Find(uint64_t key, const Predicate& accepts) const {
    if (empty()) return nullptr;
    for (const HashLink<T>& link : BucketOf(key)) {
      if (link.key_ == key && accepts(*link.element_)) return link.element_;
    }
    return nullptr;
  }
  T* Find(uint64_t key) const {
    return Find(key, [](const T& /*element*/) { return true; });
  }

 private:
  using Link = HashLink<T>;
  using Bucket = IntrusiveList<Link>;

  Bucket& BucketOf(uint64_t key) const {
    return buckets_[key * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(capacity_))];
  }

  [[gnu::noinline]] void Grow() {
    const size_t capacity = capacity_ == 0 ? 8 : 2 * capacity_;
    const auto old = std::exchange(buckets_, std::make_unique<Bucket[]>(capacity));
    for (size_t i = std::exchange(capacity_, capacity); i-- > 0;) {
      for (Link& link : old[i]) BucketOf(link.key_).PushBack(link);
    }
  }

  size_t size_ = 0;
  size_t capacity_ = 0;
  std::unique_ptr<Bucket[]> buckets_;
};

}  // namespace tutti::core
