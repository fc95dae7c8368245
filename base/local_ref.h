// Shared ownership among holders that one lock guards, so that counting takes no atomic operation.
#pragma once

#include <utility>

namespace tutti::core {

class LocallyCounted {
 private:
  template <class>
  friend class LocalRef;

  int references_ = 0;
};

// Any number of LocalRefs may be made from one raw pointer; the last one deletes the object.
template <class T>
class LocalRef {
 public:
  LocalRef() = default;
  explicit LocalRef(T* object) : object_(object) {
    if (object_ != nullptr) ++object_->references_;
  }
  LocalRef(const LocalRef& other) : LocalRef(other.object_) {}
  LocalRef(LocalRef&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  LocalRef& operator=(LocalRef other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~LocalRef() {
    if (object_ != nullptr && --object_->references_ == 0) Delete();
  }

  T* get() const { return object_; }
  bool is_only_owner() const { return object_ != nullptr && object_->references_ == 1; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }

 private:
  [[gnu::noinline]] void Delete() { delete object_; }

  T* object_ = nullptr;
};

}  // namespace tutti::core
