// A window on the packed form of a typed buffer. It packs and unpacks pieces at any position.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "datatype/copy.h"
#include "datatype/datatype.h"

namespace tutti::core {

// Owns neither buffer nor type, and is cheap to copy. Sources and destinations share this class,
// so it is up to the holder not to unpack into a source.
class Convertor {
 public:
  Convertor() = default;

  Convertor(const void* bytes, size_t size)
      : base_(static_cast<std::byte*>(const_cast<void*>(bytes))), size_(size) {}

  // `buffer` may be null (MPI_BOTTOM) if the type holds absolute addresses.
  Convertor(const void* buffer, size_t count, const Datatype& type)
      : Convertor(buffer, count * type.size()) {
    if (type.IsContiguous(count)) {
      base_ = Displace(base_, type.true_lower_bound());
    } else {
      type_ = &type;
    }
  }

  size_t size() const { return size_; }
  bool contiguous() const { return type_ == nullptr; }
  std::byte* data() const { return base_; }  // Only if contiguous().

  // The window of `size` packed bytes from `position` on.
  Convertor Slice(size_t position, size_t size) const {
    Convertor slice = *this;
    slice.size_ = size;
    if (contiguous()) {
      slice.base_ = Displace(slice.base_, static_cast<ptrdiff_t>(position));
    } else {
      slice.origin_ += position;
    }
    return slice;
  }

  void Pack(size_t position, std::span<std::byte> packed) const {
    if (contiguous()) return CopyBytes(packed.data(), base_ + position, packed.size());
    if (!packed.empty()) PackStrided(origin_ + position, packed);
  }

  void Unpack(size_t position, std::span<const std::byte> packed) const {
    if (contiguous()) return CopyBytes(base_ + position, packed.data(), packed.size());
    if (!packed.empty()) UnpackStrided(origin_ + position, packed);
  }

  // Copies all of `source`, which is no larger than this window and does not overlap it.
  void CopyFrom(const Convertor& source) const {
    if (!source.contiguous()) return CopyFromStrided(source);
    Unpack(0, {source.data(), source.size()});
  }

  // Forgets the buffer, for a convertor that stays embedded in a pooled object.
  void Clean() { *this = Convertor(); }

  // Pointer arithmetic that is defined for a null base too.
  static std::byte* Displace(const void* base, ptrdiff_t bytes) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(base) + bytes);
  }

 private:
  void CopyFromStrided(const Convertor& source) const;
  void PackStrided(size_t position, std::span<std::byte> packed) const;
  void UnpackStrided(size_t position, std::span<const std::byte> packed) const;

  std::byte* base_ = nullptr;
  size_t size_ = 0;
  const Datatype* type_ = nullptr;
  size_t origin_ = 0;
};

}  // namespace tutti::core
