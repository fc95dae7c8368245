#include "datatype/operation.h"

#include <cstring>
#include <utility>

#include "base/block_pool.h"
#include "datatype/convertor.h"
#include "datatype/kernels.h"

namespace tutti::core {
namespace {

constexpr size_t kPredefinedOperators = static_cast<size_t>(Operator::kUser);

// How one batch of items is laid out in scratch for a user's function.
class ScratchLayout {
 public:
  ScratchLayout(const Datatype& type, size_t count) : type_(type) {
    // A function may assign whole structs, so the padding around the data must exist too.
    const ptrdiff_t data_begin = type.true_lower_bound();
    const ptrdiff_t data_end = data_begin + type.true_extent();
    const auto [low, high] = std::minmax({type.lower_bound(), type.lower_bound() + type.extent()});
    const size_t before = Padding(low, data_begin);
    const size_t item_bytes = before + type.true_extent() + Padding(data_end, high);

    // Items that interleave might overlap, so they go one by one.
    const size_t step = static_cast<size_t>(high) - static_cast<size_t>(low);
    const bool apart = std::cmp_greater_equal(step, type.true_extent());
    // Items of a predefined type may be the bytes of one struct, so they stay together.
    batch_ = !IsCounted(&type) ? count
             : apart           ? std::clamp<size_t>(kBatchBytes / step, 1, count)
                               : 1;
    const size_t others = (batch_ - 1) * step;

    // The origin is aligned like the scratch, so members are as aligned as their displacements.
    const size_t begin = data_begin - before - (type.extent() < 0 ? others : 0);
    const size_t lead = begin % kCacheLine;
    origin_ = static_cast<ptrdiff_t>(lead - begin);
    bytes_ = (lead + item_bytes + others + kCacheLine - 1) / kCacheLine * kCacheLine;
  }

  size_t batch() const { return batch_; }
  size_t bytes() const { return bytes_; }

  // Returns the origin of the items.
  std::byte* LayOut(const std::byte* packed, size_t count, std::byte* scratch) const {
    std::byte* origin = Convertor::Displace(scratch, origin_);
    Convertor(origin, count, type_).Unpack(0, {packed, count * type_.size()});
    return origin;
  }

 private:
  static constexpr size_t kBatchBytes = size_t{64} << 10;
  static constexpr size_t kMaxPadding = 4096;  // Bounds may lie any distance from the data.

  static size_t Padding(ptrdiff_t from, ptrdiff_t to) {
    if (from >= to) return 0;
    return std::min(static_cast<size_t>(to) - static_cast<size_t>(from), kMaxPadding);
  }

  const Datatype& type_;
  size_t batch_;
  size_t bytes_;
  ptrdiff_t origin_;
};

std::byte* OriginOfPacked(const Datatype& type, const std::byte* packed) {
  return Convertor::Displace(packed, static_cast<ptrdiff_t>(-size_t(type.true_lower_bound())));
}

// A type of plain bytes may stand for any struct, so the size tells the alignment that it may need.
bool UsableAsPacked(const Datatype& type, const std::byte* packed) {
  const size_t alignment = std::min(type.size() & -type.size(), kCacheLine);
  return type.IsContiguous(2) && type.lower_bound() == type.true_lower_bound() &&
         reinterpret_cast<uintptr_t>(OriginOfPacked(type, packed)) % alignment == 0;
}

}  // namespace

const char* NameOf(Operator kind) {
  static constexpr auto kNames =
      std::to_array({"sum", "product", "min", "max", "logical and", "logical or", "logical xor",
                     "bitwise and", "bitwise or", "bitwise xor", "minloc", "maxloc", "user"});
  static_assert(kNames.size() == kPredefinedOperators + 1);
  return kNames[static_cast<size_t>(kind)];
}

const char* NameOf(Element element) {
  // clang-format off
  static constexpr auto kNames = std::to_array({
      "byte", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
      "float16", "bfloat16", "float", "double", "long double",
      "complex float", "complex double", "complex long double",
      "int16-int pair", "int32-int pair", "int64-int pair", "float-int pair", "double-int pair",
      "long double-int pair", "float pair", "double pair", "mixed"});
  // clang-format on
  static_assert(kNames.size() == kElementKinds);
  return kNames[static_cast<size_t>(element)];
}

Operation::Operation(Operator kind) : RefCounted(Lifetime::kImmortal), kind_(kind) {
  for (size_t element = 0; element < kElementKinds; ++element) {
    kernels_[element] = FindKernel(kind, static_cast<Element>(element));
  }
}

Operation::Operation(UserFunction function, bool commutative)
    : RefCounted(Lifetime::kCounted),
      kind_(Operator::kUser),
      commutative_(commutative),
      function_(std::move(function)) {}

const Operation* Operation::MakePredefined() {
  return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return new Operation[kPredefinedOperators]{Operation(static_cast<Operator>(kIndex))...};
  }(std::make_index_sequence<kPredefinedOperators>());
}

Ref<Operation> Operation::User(UserFunction function, bool commutative) {
  return Ref<Operation>(new Operation(std::move(function), commutative));
}

size_t Operation::UserScratchBytes(const Datatype& type, KernelOperands operands, size_t bytes) {
  const auto is_usable = [&](const std::byte* packed) { return UsableAsPacked(type, packed); };
  if (std::ranges::all_of(operands, is_usable)) return 0;
  return 2 * ScratchLayout(type, bytes / type.size()).bytes();
}

void Operation::ApplyUser(const Datatype& type, const std::byte* left, std::byte* right,
                          size_t bytes, std::byte* scratch) const {
  const ScratchLayout layout(type, bytes / type.size());
  for (size_t at = 0; at < bytes; at += layout.batch() * type.size()) {
    const size_t count = std::min(layout.batch(), (bytes - at) / type.size());
    const auto items = [&](const std::byte* packed, std::byte* place) {
      return UsableAsPacked(type, packed) ? OriginOfPacked(type, packed + at)
                                          : layout.LayOut(packed + at, count, place);
    };
    std::byte* result = items(right, scratch);
    function_(items(left, scratch + layout.bytes()), result, count);
    if (!UsableAsPacked(type, right))
      Convertor(result, count, type).Pack(0, {right + at, count * type.size()});
  }
}

}  // namespace tutti::core
