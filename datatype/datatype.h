// Descriptions of data in memory: a tree of MPI's type constructors over elementary types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "base/ref.h"

namespace tutti::core {

// What a predefined operation works on. A pair is a value and an index, for MINLOC and MAXLOC.
enum class Element : uint8_t {
  kByte,
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat,
  kDouble,
  kLongDouble,
  kComplexFloat,
  kComplexDouble,
  kComplexLongDouble,
  kInt16IntPair,
  kInt32IntPair,
  kInt64IntPair,
  kFloatIntPair,
  kDoubleIntPair,
  kLongDoubleIntPair,
  kFloatPair,
  kDoublePair,
  kMixed,  // A type that holds several kinds of element.
};

class Datatype : public RefCounted {
 public:
  // `count` consecutive items of `type`, `displacement` bytes from an origin.
  struct Block {
    ptrdiff_t displacement;
    size_t count;
    const Datatype* type;
  };

  // Immortal. A pair has the size, padding and extent of its C struct.
  static const Datatype& Of(Element element);

  // The constructors keep the types that they are given alive. Strides are in bytes.
  static absl::StatusOr<Ref<Datatype>> Vector(size_t count, size_t block_length, ptrdiff_t stride,
                                              const Datatype& type);
  static absl::StatusOr<Ref<Datatype>> Struct(std::span<const Block> blocks);
  static absl::StatusOr<Ref<Datatype>> Resized(const Datatype& type, ptrdiff_t lower_bound,
                                               ptrdiff_t extent);

  size_t size() const { return size_; }  // Packed bytes of one item.
  ptrdiff_t lower_bound() const { return lower_bound_; }
  ptrdiff_t extent() const { return extent_; }
  ptrdiff_t true_lower_bound() const { return true_lower_bound_; }
  ptrdiff_t true_extent() const { return true_extent_; }
  Element element() const { return element_; }

  // Whether `count` items are one run of bytes in packed order, from true_lower_bound() on.
  bool IsContiguous(size_t count) const {
    return gapless_ && (count <= 1 || extent_ == static_cast<ptrdiff_t>(size_));
  }

  // A hash of the sequence of elements in `count` items, however the types group them.
  uint64_t Signature(size_t count) const;

 private:
  size_t size_;
  ptrdiff_t lower_bound_;
  ptrdiff_t extent_;
  ptrdiff_t true_lower_bound_;
  ptrdiff_t true_extent_;
  Element element_;
  bool gapless_;
};

}  // namespace tutti::core
