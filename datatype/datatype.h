// Descriptions of data in memory: a tree of MPI's type constructors over elementary types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/ref.h"
#include "datatype/pattern.h"
#include "datatype/sequence_hash.h"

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

inline constexpr size_t kElementKinds = static_cast<size_t>(Element::kMixed) + 1;

// Bounds follow MPI. Those set by Resized stick: in a type built on such types, only they count.
// Otherwise they are the bounds of the data, with the extent padded to the strictest alignment.
class Datatype : public RefCounted {
 public:
  // `count` consecutive items of `type`, `displacement` bytes from an origin.
  struct Block {
    ptrdiff_t displacement;
    size_t count;
    const Datatype* type;
  };

  // Packing takes some 200 bytes of stack for each level. One that adds no gap does not count.
  static constexpr int kMaxNesting = 4096;

  // Immortal. A pair has the size, padding and extent of its C struct. kMixed gives an empty type.
  static const Datatype& Of(Element element) {
    static const Datatype* const predefined = MakePredefined();
    return predefined[static_cast<size_t>(element)];
  }

  // A new type does not need the types that it was built from to live on. Strides are in bytes.
  static absl::StatusOr<Ref<Datatype>> Vector(size_t count, size_t block_length, ptrdiff_t stride,
                                              const Datatype& type);
  static absl::StatusOr<Ref<Datatype>> Struct(std::span<const Block> blocks);
  // Asks for each block once, in order.
  static absl::StatusOr<Ref<Datatype>> Struct(size_t count,
                                              absl::FunctionRef<Block(size_t)> block_at);
  static absl::StatusOr<Ref<Datatype>> Resized(const Datatype& type, ptrdiff_t lower_bound,
                                               ptrdiff_t extent);

  size_t size() const { return size_; }  // Packed bytes of one item.
  ptrdiff_t lower_bound() const { return lower_bound_; }
  ptrdiff_t extent() const { return extent_; }
  ptrdiff_t true_lower_bound() const { return true_lower_bound_; }
  ptrdiff_t true_extent() const { return true_extent_; }
  Element element() const { return element_; }  // Empty members do not count.
  const Pattern& pattern() const { return pattern_; }

  // Whether `count` items are one run of bytes in packed order, from true_lower_bound() on.
  bool IsContiguous(size_t count) const {
    return gapless_ && (count <= 1 || extent_ == static_cast<ptrdiff_t>(size_));
  }

  // A hash of the sequence of elements in `count` items, however the types group them.
  uint64_t Signature(size_t count) const { return signature_.Times(count).value(); }

 private:
  class Draft;

  Datatype(const Draft& draft, Lifetime lifetime);
  static const Datatype* MakePredefined();

  size_t size_;
  ptrdiff_t lower_bound_;
  ptrdiff_t extent_;
  ptrdiff_t true_lower_bound_;
  ptrdiff_t true_extent_;
  Element element_;
  bool gapless_;
  bool resized_;
  int alignment_;
  SequenceHash signature_;
  Pattern pattern_;
};

}  // namespace tutti::core
