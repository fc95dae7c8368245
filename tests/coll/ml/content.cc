#include "tests/coll/ml/content.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

namespace tutti::test {
namespace {

using core::Element;
using core::Operator;

template <class Value>
struct [[gnu::packed]] Pair {
  Value value;
  int index;
};

// The map x -> scale * x + shift. Composing them is associative but not commutative.
struct Affine {
  uint32_t scale;
  uint32_t shift;
};

template <class T>
T AnyBits(uint64_t bits) {
  return static_cast<T>(bits);
}
double SmallInteger(uint64_t bits) { return static_cast<double>(bits % 100003); }
std::complex<double> SmallComplex(uint64_t bits) {
  return {SmallInteger(bits), SmallInteger(bits >> 32)};
}
// Few values, so that the index often breaks a tie.
template <class Value>
Pair<Value> SmallPair(uint64_t bits) {
  return {static_cast<Value>(bits % 5), static_cast<int>(bits >> 40)};
}
// An odd scale forgets nothing of the other operand.
Affine OddAffine(uint64_t bits) {
  return {static_cast<uint32_t>(bits) | 1, static_cast<uint32_t>(bits >> 32)};
}

template <class T>
T Sum(T left, T right) {
  return static_cast<T>(left + right);
}
uint64_t Max(uint64_t left, uint64_t right) { return std::max(left, right); }
template <class Value>
Pair<Value> MinLoc(Pair<Value> left, Pair<Value> right) {
  if (left.value == right.value) return left.index < right.index ? left : right;
  return left.value < right.value ? left : right;
}
Affine Compose(Affine left, Affine right) {
  return {left.scale * right.scale, left.shift * right.scale + right.shift};
}

template <auto kMake>
void Generate(uint64_t seed, std::byte* out, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto value = kMake(Mix(seed, i));
    std::memcpy(out + i * sizeof value, &value, sizeof value);
  }
}

template <class T, auto kCombine>
void Combine(const std::byte* left, std::byte* right, size_t count) {
  for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
    T a;
    T b;
    std::memcpy(&a, left + at, sizeof a);
    std::memcpy(&b, right + at, sizeof b);
    const T result = kCombine(a, b);
    std::memcpy(right + at, &result, sizeof result);
  }
}

template <auto kMake, auto kCombine>
constexpr Content Plain(const char* name, Element element, Operator operation,
                        bool commutative = true) {
  using T = decltype(kMake(0));
  return {name, element,   operation,        commutative,          sizeof(T),
          0,    sizeof(T), &Generate<kMake>, &Combine<T, kCombine>};
}

template <class Value>
constexpr Content Paired(const char* name, Element element) {
  struct Padded {
    Value value;
    int index;
  };
  Content content = Plain<SmallPair<Value>, MinLoc<Value>>(name, element, Operator::kMinLoc);
  content.value_bytes = sizeof(Value);
  content.index_offset = offsetof(Padded, index);
  content.extent = sizeof(Padded);
  return content;
}

constexpr std::array kContents = {
    Plain<AnyBits<uint8_t>, Sum<uint8_t>>("uint8-sum", Element::kUint8, Operator::kSum),
    Plain<AnyBits<uint32_t>, Sum<uint32_t>>("uint32-sum", Element::kUint32, Operator::kSum),
    Plain<AnyBits<uint64_t>, Max>("uint64-max", Element::kUint64, Operator::kMax),
    Plain<SmallInteger, Sum<double>>("double-sum", Element::kDouble, Operator::kSum),
    Plain<SmallComplex, Sum<std::complex<double>>>("complex-sum", Element::kComplexDouble,
                                                   Operator::kSum),
    Paired<int16_t>("short-minloc", Element::kInt16IntPair),
    Paired<double>("double-minloc", Element::kDoubleIntPair),
    Plain<AnyBits<uint32_t>, Sum<uint32_t>>("user-sum", Element::kUint32, Operator::kUser),
    Plain<OddAffine, Compose>("user-ordered", Element::kUint64, Operator::kUser, false),
};

}  // namespace

std::span<const Content> Contents() { return kContents; }

}  // namespace tutti::test
