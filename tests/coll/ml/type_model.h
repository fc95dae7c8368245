// A datatype beside the test's own account of where its bytes lie.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/coll/ml/content.h"

namespace tutti::test {

enum class Spread : uint8_t {
  kDense,     // The element's own type.
  kStrided,   // Items of up to three elements, with gaps.
  kBackward,  // Negative strides and a negative extent.
  kOneItem,   // One item holds everything; with no elements it is an empty type.
  kFar,       // Dense, behind a large lower bound.
  kTree,      // A random nest of constructors.
  kMixed,     // Another of these on each rank and in each buffer.
};
inline constexpr std::array kSpreadNames = {"dense", "strided", "backward", "one-item",
                                            "far",   "tree",    "mixed"};

class TypeModel {
 public:
  // A type of which a whole number of items holds `elements`. Not for kMixed.
  static TypeModel For(const Content& content, size_t elements, Spread spread, uint64_t seed);

  const core::Datatype& type() const { return *type_; }
  ptrdiff_t extent() const { return extent_; }
  // An empty type comes as several items, to meet a count of 0 on other ranks.
  size_t ItemsFor(size_t elements) const { return elements_ == 0 ? 2 : elements / elements_; }
  size_t elements() const { return elements_; }

  // The bytes that `count` items touch are [Lowest, Highest), from their origin.
  ptrdiff_t Lowest(size_t count) const;
  ptrdiff_t Highest(size_t count) const;

  void Write(const Bytes& packed, void* origin, size_t count) const;
  Bytes Read(const void* origin, size_t count) const;

 private:
  struct Run {
    ptrdiff_t offset;
    size_t bytes;
  };

  static TypeModel Of(const Content& content);
  static TypeModel Random(const Content& content, size_t elements, int depth, Dice& dice);
  TypeModel Repeated(size_t count, size_t length, ptrdiff_t stride) const;
  TypeModel Shifted(ptrdiff_t offset) const;
  TypeModel After(const TypeModel& first, ptrdiff_t gap) const;
  TypeModel WithExtent(ptrdiff_t extent) const;
  void Append(const TypeModel& part, ptrdiff_t offset);
  ptrdiff_t width() const { return highest_ - lowest_; }

  template <class Function>
  void ForEachRun(const void* origin, size_t count, const Function& function) const;

  core::Ref<core::Datatype> type_;
  std::vector<Run> runs_;  // Of one item, in packed order.
  size_t elements_ = 0;
  ptrdiff_t extent_ = 0;
  ptrdiff_t lowest_ = 0;
  ptrdiff_t highest_ = 0;
};

}  // namespace tutti::test
