#include "tests/coll/ml/type_model.h"

#include <algorithm>
#include <cstring>

#include "datatype/convertor.h"

namespace tutti::test {
namespace {

using core::Datatype;

constexpr ptrdiff_t kFarOffset = ptrdiff_t{1} << 33;
constexpr size_t kMaxTreeElements = 24;
constexpr int kTreeDepth = 3;

size_t LargestDivisor(size_t number, size_t most) {
  while (number % most != 0) --most;
  return most;
}

}  // namespace

TypeModel TypeModel::For(const Content& content, size_t elements, Spread spread, uint64_t seed) {
  TypeModel element = Of(content);
  const ptrdiff_t step = element.extent_;
  const auto few = static_cast<ptrdiff_t>(LargestDivisor(elements, 3));
  Dice dice(seed);
  switch (spread) {
    case Spread::kStrided:
      return element.Repeated(few, 1, 2 * step).WithExtent(2 * few * step);
    case Spread::kBackward:
      return element.Repeated(few, 1, -step).WithExtent(-(few + 1) * step);
    case Spread::kOneItem:
      return element.Repeated(elements / few, few, (few + 1) * step);
    case Spread::kFar:
      return element.Shifted(kFarOffset);
    case Spread::kTree:
      return Random(content, LargestDivisor(elements, 1 + dice.Below(kMaxTreeElements)), kTreeDepth,
                    dice);
    default:
      return element;
  }
}

TypeModel TypeModel::Of(const Content& content) {
  TypeModel model;
  model.type_ = core::Ref(&Datatype::Of(content.element));
  model.runs_.push_back({0, content.value_bytes});
  const auto index_offset = static_cast<ptrdiff_t>(content.index_offset);
  if (index_offset != 0) model.runs_.push_back({index_offset, sizeof(int)});
  model.elements_ = 1;
  model.extent_ = model.highest_ = static_cast<ptrdiff_t>(content.extent);
  return model;
}

// Gaps are whole elements, so that every element stays aligned.
TypeModel TypeModel::Random(const Content& content, size_t elements, int depth, Dice& dice) {
  const auto gap = static_cast<ptrdiff_t>(dice.Below(3) * content.extent);
  if (depth == 0) return Of(content).Repeated(1, elements, 0);
  if (elements > 1 && dice.OneIn(2)) {
    const size_t front = 1 + dice.Below(elements - 1);
    const TypeModel first = Random(content, front, depth - 1, dice);
    return Random(content, elements - front, depth - 1, dice).After(first, gap);
  }
  const size_t count = LargestDivisor(elements, 1 + dice.Below(4));
  const size_t length = LargestDivisor(elements / count, 1 + dice.Below(2));
  const TypeModel part = Random(content, elements / count / length, depth - 1, dice);
  const ptrdiff_t stride = static_cast<ptrdiff_t>(length) * part.extent_ + gap;
  return part.Repeated(count, length, dice.OneIn(3) ? -stride : stride).Shifted(-gap);
}

TypeModel TypeModel::Repeated(size_t count, size_t length, ptrdiff_t stride) const {
  TypeModel model;
  model.type_ = Datatype::Vector(count, length, stride, *type_).value();
  for (ptrdiff_t run = 0; run < static_cast<ptrdiff_t>(count); ++run) {
    for (ptrdiff_t item = 0; item < static_cast<ptrdiff_t>(length); ++item) {
      model.Append(*this, run * stride + item * extent_);
    }
  }
  return model.WithExtent(model.width());
}

TypeModel TypeModel::Shifted(ptrdiff_t offset) const {
  TypeModel model;
  model.type_ = Datatype::Struct({{{offset, 1, type_.get()}}}).value();
  model.Append(*this, offset);
  return model.WithExtent(extent_);
}

// Follows `first` in packed order, but lies below it in memory.
TypeModel TypeModel::After(const TypeModel& first, ptrdiff_t gap) const {
  const ptrdiff_t offset = first.lowest_ - gap - highest_;
  TypeModel model;
  model.type_ = Datatype::Struct({{{0, 1, first.type_.get()}, {offset, 1, type_.get()}}}).value();
  model.Append(first, 0);
  model.Append(*this, offset);
  return model.WithExtent(model.width());
}

TypeModel TypeModel::WithExtent(ptrdiff_t extent) const {
  TypeModel model = *this;
  model.extent_ = extent;
  if (type_->extent() != extent) model.type_ = Datatype::Resized(*type_, lowest_, extent).value();
  return model;
}

void TypeModel::Append(const TypeModel& part, ptrdiff_t offset) {
  const bool first = runs_.empty();
  lowest_ = first ? part.lowest_ + offset : std::min(lowest_, part.lowest_ + offset);
  highest_ = first ? part.highest_ + offset : std::max(highest_, part.highest_ + offset);
  elements_ += part.elements_;
  for (const Run& run : part.runs_) runs_.push_back({run.offset + offset, run.bytes});
}

ptrdiff_t TypeModel::Lowest(size_t count) const {
  if (count == 0) return lowest_;
  return lowest_ + std::min<ptrdiff_t>(0, static_cast<ptrdiff_t>(count - 1) * extent_);
}

ptrdiff_t TypeModel::Highest(size_t count) const {
  if (count == 0) return lowest_;
  return highest_ + std::max<ptrdiff_t>(0, static_cast<ptrdiff_t>(count - 1) * extent_);
}

template <class Function>
void TypeModel::ForEachRun(const void* origin, size_t count, const Function& function) const {
  using core::Convertor;
  if (count != 0 && runs_.size() == 1 && static_cast<ptrdiff_t>(runs_[0].bytes) == extent_) {
    return function(Convertor::Displace(origin, runs_[0].offset), count * runs_[0].bytes);
  }
  for (ptrdiff_t item = 0; item < static_cast<ptrdiff_t>(count); ++item) {
    for (const Run& run : runs_) {
      function(Convertor::Displace(origin, item * extent_ + run.offset), run.bytes);
    }
  }
}

void TypeModel::Write(const Bytes& packed, void* origin, size_t count) const {
  const std::byte* next = packed.data();
  ForEachRun(origin, count, [&](std::byte* run, size_t bytes) {
    std::memcpy(run, next, bytes);
    next += bytes;
  });
}

Bytes TypeModel::Read(const void* origin, size_t count) const {
  size_t item_bytes = 0;
  for (const Run& run : runs_) item_bytes += run.bytes;
  Bytes packed(count * item_bytes);
  std::byte* next = packed.data();
  ForEachRun(origin, count, [&](const std::byte* run, size_t bytes) {
    std::memcpy(next, run, bytes);
    next += bytes;
  });
  return packed;
}

}  // namespace tutti::test
