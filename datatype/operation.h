// Reduction operations, predefined and the user's.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "base/ref.h"
#include "datatype/datatype.h"

namespace tutti::core {

enum class Operator : uint8_t {
  kSum,
  kProduct,
  kMin,
  kMax,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kMinLoc,
  kMaxLoc,
  kUser,
};

const char* NameOf(Operator kind);
const char* NameOf(Element element);

// out = (first op second) op third and so on, element by element and in one pass, over `bytes` of
// packed data at any alignment. `out` may be any operand. An element's result does not depend on
// its position. 16-bit numbers are combined as floats, and rounded once.
using KernelOperands = std::span<const std::byte* const>;
using Kernel = void (*)(KernelOperands operands, std::byte* out, size_t bytes);

class Operation : public RefCounted {
 public:
  // right = left op right, over `count` items that lie as the call's datatype says.
  using UserFunction = std::function<void(const void* left, void* right, size_t count)>;

  // Immortal. `kind` is not kUser.
  static const Operation& Of(Operator kind) {
    static const Operation* const predefined = MakePredefined();
    return predefined[static_cast<size_t>(kind)];
  }
  static Ref<Operation> User(UserFunction function, bool commutative);

  Operator kind() const { return kind_; }
  bool commutative() const { return commutative_; }

  // Null for a user's operation, and where this one is not defined on the element.
  Kernel KernelFor(Element element) const { return kernels_[static_cast<size_t>(element)]; }

  // The packed bytes that cannot be split: an element, or an item for a user's operation.
  size_t UnitBytes(const Datatype& type) const {
    const Datatype& unit = kind_ == Operator::kUser ? type : Datatype::Of(type.element());
    return std::max<size_t>(unit.size(), 1);
  }

  // right = left op right by a user's operation, on at least one item of packed data. `scratch` is
  // aligned to a cache line.
  static size_t UserScratchBytes(const Datatype& type, KernelOperands operands, size_t bytes);
  void ApplyUser(const Datatype& type, const std::byte* left, std::byte* right, size_t bytes,
                 std::byte* scratch) const;

 private:
  explicit Operation(Operator kind);
  Operation(UserFunction function, bool commutative);
  static const Operation* MakePredefined();

  Operator kind_;
  bool commutative_ = true;
  std::array<Kernel, kElementKinds> kernels_{};
  UserFunction function_;
};

}  // namespace tutti::core
