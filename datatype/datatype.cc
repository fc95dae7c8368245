#include "datatype/datatype.h"

#include <algorithm>
#include <complex>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

// Holds any product of two values that fit ptrdiff_t, so overflow can be checked afterwards.
using Wide = __int128;

bool Fits(Wide value) {
  return value >= std::numeric_limits<ptrdiff_t>::min() &&
         value <= std::numeric_limits<ptrdiff_t>::max();
}

struct Bounds {
  Wide lower = 0;
  Wide upper = 0;
  bool present = false;

  static Bounds Of(Wide lower, Wide extent) { return {lower, lower + extent, true}; }

  Wide extent() const { return upper - lower; }
  bool fits() const { return Fits(lower) && Fits(upper) && Fits(extent()); }

  Bounds Shifted(Wide distance) const {
    return present ? Of(lower + distance, extent()) : Bounds();
  }

  void Include(const Bounds& other) {
    if (!other.present) return;
    lower = present ? std::min(lower, other.lower) : other.lower;
    upper = present ? std::max(upper, other.upper) : other.upper;
    present = true;
  }
};

}  // namespace

// A type under construction. After an overflow it ignores all steps, and Finish reports it.
class Datatype::Draft {
 public:
  Draft() = default;

  explicit Draft(const Datatype& type)
      : size_(type.size_),
        element_(type.element_),
        alignment_(type.alignment_),
        signature_(type.signature_),
        pattern_(type.pattern_) {
    if (type.size_ != 0) data_ = Bounds::Of(type.true_lower_bound_, type.true_extent_);
    if (type.resized_) Resize(type.lower_bound_, type.extent_);
  }

  template <class T>
  static Draft Elementary(Element element) {
    Draft draft;
    draft.size_ = sizeof(T);
    draft.data_ = Bounds::Of(0, sizeof(T));
    draft.element_ = element;
    draft.alignment_ = alignof(T);
    draft.signature_ = SequenceHash(static_cast<uint8_t>(element));
    draft.pattern_ = {.unit_bytes = sizeof(T)};
    return draft;
  }

  static Draft Pair(Element pair, Draft value, Draft index) {
    index.Shift(std::max<ptrdiff_t>(static_cast<ptrdiff_t>(value.size_), index.alignment_));
    Draft both = Join(2, [&](size_t i) { return i == 0 ? value : index; });
    both.element_ = pair;
    return both;
  }

  static Draft Join(size_t count, absl::FunctionRef<Draft(size_t)> member_at) {
    Draft all;
    Concatenation patterns(count);
    for (size_t i = 0; i < count && !all.overflowed_; ++i) {
      Draft member = member_at(i);
      all.Append(member);
      if (!all.overflowed_) patterns.Append(std::move(member.pattern_));
    }
    all.pattern_ = std::move(patterns).Finish();
    return all;
  }

  static Draft Predefined(Element element);

  void Resize(ptrdiff_t lower_bound, ptrdiff_t extent) {
    markers_ = Bounds::Of(lower_bound, extent);
  }

  void Repeat(size_t count, ptrdiff_t stride) {
    if (count == 0) return Clear();
    if (overflowed_ |= !Fits(count); overflowed_) return;
    const Wide last = Wide{stride} * (count - 1);
    size_ *= count;
    data_.Include(data_.Shifted(last));
    markers_.Include(markers_.Shifted(last));
    if (!StillFits()) return;
    signature_ = signature_.Times(count);
    pattern_ = core::Repeat(std::move(pattern_), count, stride);
  }

  void Shift(ptrdiff_t distance) {
    if (overflowed_) return;
    data_ = data_.Shifted(distance);
    markers_ = markers_.Shifted(distance);
    if (!StillFits()) return;
    pattern_.offset += distance;
  }

  // All but its pattern.
  void Append(const Draft& next) {
    if (overflowed_ |= next.overflowed_; overflowed_) return;
    if (size_ == 0) {
      element_ = next.element_;
    } else if (next.size_ != 0 && next.element_ != element_) {
      element_ = Element::kMixed;
    }
    size_ += next.size_;
    data_.Include(next.data_);
    markers_.Include(next.markers_);
    if (!StillFits()) return;
    alignment_ = std::max(alignment_, next.alignment_);
    signature_ = signature_.Then(next.signature_);
  }

  absl::StatusOr<Ref<Datatype>> Finish() const {
    if (overflowed_ || !bounds().fits()) {
      return Error(Fault::kLimit, "a datatype's counts, size and bounds must stay below 2^63");
    }
    if (pattern_.depth() > kMaxNesting) {
      return Error(Fault::kLimit,
                   absl::StrCat("datatypes may be nested at most ", kMaxNesting, " deep"));
    }
    return Ref<Datatype>(new Datatype(*this, Lifetime::kCounted));
  }

 private:
  friend class Datatype;

  Bounds bounds() const {
    if (markers_.present) return markers_;
    return Bounds::Of(data_.lower, (data_.extent() + alignment_ - 1) / alignment_ * alignment_);
  }

  bool StillFits() {
    overflowed_ = !Fits(size_) || !data_.fits() || !markers_.fits();
    return !overflowed_;
  }

  // No items of a type still take the operations that the type takes.
  void Clear() {
    const Element element = element_;
    *this = Draft();
    element_ = element;
  }

  Wide size_ = 0;
  Bounds data_;
  Bounds markers_;  // Set by Resized, here or further down.
  Element element_ = Element::kByte;
  int alignment_ = 1;
  bool overflowed_ = false;
  SequenceHash signature_;
  Pattern pattern_;
};

Datatype::Draft Datatype::Draft::Predefined(Element element) {
  using enum Element;
  const auto pair = [element](Element value, Element index) {
    return Pair(element, Predefined(value), Predefined(index));
  };
  // clang-format off
  switch (element) {
    case kByte: case kBool: case kInt8: case kUint8: return Elementary<uint8_t>(element);
    case kInt16: case kUint16: case kFloat16: case kBfloat16: return Elementary<uint16_t>(element);
    case kInt32: case kUint32: return Elementary<uint32_t>(element);
    case kInt64: case kUint64: return Elementary<uint64_t>(element);
    case kFloat: return Elementary<float>(element);
    case kDouble: return Elementary<double>(element);
    case kLongDouble: return Elementary<long double>(element);
    case kComplexFloat: return Elementary<std::complex<float>>(element);
    case kComplexDouble: return Elementary<std::complex<double>>(element);
    case kComplexLongDouble: return Elementary<std::complex<long double>>(element);
    case kInt16IntPair: return pair(kInt16, kInt32);
    case kInt32IntPair: return pair(kInt32, kInt32);
    case kInt64IntPair: return pair(kInt64, kInt32);
    case kFloatIntPair: return pair(kFloat, kInt32);
    case kDoubleIntPair: return pair(kDouble, kInt32);
    case kLongDoubleIntPair: return pair(kLongDouble, kInt32);
    case kFloatPair: return pair(kFloat, kFloat);
    case kDoublePair: return pair(kDouble, kDouble);
    case kMixed: break;
  }
  // clang-format on
  return {};
}

Datatype::Datatype(const Draft& draft, Lifetime lifetime)
    : RefCounted(lifetime),
      size_(static_cast<size_t>(draft.size_)),
      lower_bound_(static_cast<ptrdiff_t>(draft.bounds().lower)),
      extent_(static_cast<ptrdiff_t>(draft.bounds().extent())),
      true_lower_bound_(static_cast<ptrdiff_t>(draft.data_.lower)),
      true_extent_(static_cast<ptrdiff_t>(draft.data_.extent())),
      element_(draft.element_),
      resized_(draft.markers_.present),
      alignment_(draft.alignment_),
      signature_(draft.signature_),
      pattern_(draft.size_ == 0 ? Pattern() : draft.pattern_) {
  gapless_ = pattern_.is_run();
}

const Datatype* Datatype::MakePredefined() {
  return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return new Datatype[kElementKinds]{
        {Draft::Predefined(static_cast<Element>(kIndex)), Lifetime::kImmortal}...};
  }(std::make_index_sequence<kElementKinds>());
}

absl::StatusOr<Ref<Datatype>> Datatype::Vector(size_t count, size_t block_length, ptrdiff_t stride,
                                               const Datatype& type) {
  Draft draft(type);
  draft.Repeat(block_length, type.extent());
  draft.Repeat(count, stride);
  return draft.Finish();
}

absl::StatusOr<Ref<Datatype>> Datatype::Struct(std::span<const Block> blocks) {
  if (std::ranges::count(blocks, nullptr, &Block::type) != 0) {
    return Error(Fault::kType, "every block of a struct needs a type");
  }
  return Struct(blocks.size(), [blocks](size_t i) { return blocks[i]; });
}

absl::StatusOr<Ref<Datatype>> Datatype::Struct(size_t count,
                                               absl::FunctionRef<Block(size_t)> block_at) {
  Block last{};
  Draft unshifted;  // Most blocks differ from the one before only in their place.
  const auto member_at = [&](size_t i) {
    const Block block = block_at(i);
    if (block.type != last.type || block.count != last.count) {
      unshifted = Draft(*block.type);
      unshifted.Repeat(block.count, block.type->extent());
      last = block;
    }
    Draft member = unshifted;
    member.Shift(block.displacement);
    return member;
  };
  return Draft::Join(count, member_at).Finish();
}

absl::StatusOr<Ref<Datatype>> Datatype::Resized(const Datatype& type, ptrdiff_t lower_bound,
                                                ptrdiff_t extent) {
  Draft draft(type);
  draft.Resize(lower_bound, extent);
  return draft.Finish();
}

}  // namespace tutti::core
