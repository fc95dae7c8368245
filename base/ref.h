// Shared ownership that costs nothing for objects that live for ever, such as predefined types.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tutti::core {

class RefCounted {
 public:
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  friend bool IsCounted(const RefCounted* object) {
    return object != nullptr && object->lifetime_ == Lifetime::kCounted;
  }

 protected:
  enum class Lifetime : bool { kCounted, kImmortal };

  explicit RefCounted(Lifetime lifetime) : lifetime_(lifetime) {}
  ~RefCounted() = default;

 private:
  template <class>
  friend class Ref;

  mutable std::atomic<uint32_t> references_ = 0;
  Lifetime lifetime_;
};

// Any number of Refs may be made from one raw pointer; the last one deletes the object.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(const T* object) : object_(object) {
    if (IsCounted(object_)) object_->references_.fetch_add(1, std::memory_order_relaxed);
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (IsCounted(object_)) Drop();
  }

  const T* get() const { return object_; }
  const T& operator*() const { return *object_; }
  const T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  [[gnu::noinline]] void Drop() {
    if (object_->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete object_;
  }

  const T* object_ = nullptr;
};

}  // namespace tutti::core
