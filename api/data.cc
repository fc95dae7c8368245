// Datatypes and user operations: shared handles on the engine's.
#include <algorithm>
#include <array>
#include <vector>

#include "api/access.h"
#include "api/errors.h"
#include "datatype/operation.h"

namespace tutti {
namespace {

using core::Element;
using detail::Access;
using detail::Checked;
using detail::Family;

struct KnownElement {
  Family family;
  size_t value_bytes;
  Element element;
};

constexpr std::array<KnownElement, 24> kKnownElements = {{
    {Family::kByte, 1, Element::kByte},
    {Family::kBool, 1, Element::kBool},
    {Family::kSigned, 1, Element::kInt8},
    {Family::kSigned, 2, Element::kInt16},
    {Family::kSigned, 4, Element::kInt32},
    {Family::kSigned, 8, Element::kInt64},
    {Family::kUnsigned, 1, Element::kUint8},
    {Family::kUnsigned, 2, Element::kUint16},
    {Family::kUnsigned, 4, Element::kUint32},
    {Family::kUnsigned, 8, Element::kUint64},
    {Family::kFloat, 2, Element::kFloat16},
    {Family::kFloat, 4, Element::kFloat},
    {Family::kFloat, 8, Element::kDouble},
    {Family::kFloat, sizeof(long double), Element::kLongDouble},
    {Family::kBfloat, 2, Element::kBfloat16},
    {Family::kComplex, 8, Element::kComplexFloat},
    {Family::kComplex, 16, Element::kComplexDouble},
    {Family::kComplex, 2 * sizeof(long double), Element::kComplexLongDouble},
    {Family::kLocatedSigned, 2, Element::kInt16IntPair},
    {Family::kLocatedSigned, 4, Element::kInt32IntPair},
    {Family::kLocatedSigned, 8, Element::kInt64IntPair},
    {Family::kLocatedFloat, 4, Element::kFloatIntPair},
    {Family::kLocatedFloat, 8, Element::kDoubleIntPair},
    {Family::kLocatedFloat, sizeof(long double), Element::kLongDoubleIntPair},
}};

template <class T>
std::shared_ptr<const void> Share(core::Ref<T> object) {
  const T* address = object.get();
  return {std::make_shared<core::Ref<T>>(std::move(object)), address};
}

core::Ref<core::Datatype> TypeOf(Family family, size_t value_bytes) {
  const auto* known = std::ranges::find_if(kKnownElements, [&](const KnownElement& candidate) {
    return candidate.family == family && candidate.value_bytes == value_bytes;
  });
  if (known != kKnownElements.end()) return core::Ref(&core::Datatype::Of(known->element));
  return Checked(core::Datatype::Vector(1, value_bytes, 0, core::Datatype::Of(Element::kByte)));
}

}  // namespace

Datatype::Datatype(Family family, size_t value_bytes)
    : handle_(Share(TypeOf(family, value_bytes))) {}

Datatype Datatype::Vector(size_t count, size_t run_length, ptrdiff_t stride, const Datatype& type) {
  return Datatype(
      Share(Checked(core::Datatype::Vector(count, run_length, stride, Access::Of(type)))));
}

Datatype Datatype::Struct(std::span<const Block> blocks) {
  std::vector<core::Datatype::Block> translated;
  translated.reserve(blocks.size());
  for (const Block& block : blocks) {
    translated.push_back({block.offset, block.count, &Access::Of(block.type)});
  }
  return Datatype(Share(Checked(core::Datatype::Struct(translated))));
}

Datatype Datatype::Resized(const Datatype& type, ptrdiff_t lower_bound, ptrdiff_t extent) {
  return Datatype(Share(Checked(core::Datatype::Resized(Access::Of(type), lower_bound, extent))));
}

size_t Datatype::size() const { return Access::Of(*this).size(); }
ptrdiff_t Datatype::lower_bound() const { return Access::Of(*this).lower_bound(); }
ptrdiff_t Datatype::extent() const { return Access::Of(*this).extent(); }

std::shared_ptr<const void> detail::NewOperation(core::Operation::UserFunction combine,
                                                 bool commutative) {
  return Share(core::Operation::User(std::move(combine), commutative));
}

}  // namespace tutti
