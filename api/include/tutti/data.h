// Part of <tutti/tutti.h>: what a call reads and writes.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "tutti/error.h"

namespace tutti {

// IEEE 754 binary16, and the upper half of a float. Tutti reduces them; converting is up to you.
struct Float16 {
  uint16_t bits;
};
struct Bfloat16 {
  uint16_t bits;
};

// The item of kMinLoc and kMaxLoc.
template <class Value>
struct Located {
  Value value;
  int index;

  bool operator==(const Located&) const = default;
};

// A type whose bytes mean the same in another process.
template <class T>
concept Item = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_empty_v<T> &&
               !std::ranges::view<T>;

// Nothing in here is for programs to name.
namespace detail {

struct Access;

enum class Family : uint8_t {
  kOpaque,
  kByte,
  kBool,
  kSigned,
  kUnsigned,
  kFloat,
  kBfloat,
  kComplex,
  kLocatedSigned,
  kLocatedFloat,
};

template <class T, class... Candidates>
concept OneOf = (std::same_as<T, Candidates> || ...);

template <class T>
consteval Family FamilyOf() {
  using std::complex;
  if (std::same_as<T, std::byte>) return Family::kByte;
  if (std::same_as<T, bool>) return Family::kBool;
  if (std::signed_integral<T> && sizeof(T) <= sizeof(int64_t)) return Family::kSigned;
  if (std::unsigned_integral<T> && sizeof(T) <= sizeof(int64_t)) return Family::kUnsigned;
  if (OneOf<T, Float16, float, double, long double>) return Family::kFloat;
  if (std::same_as<T, Bfloat16>) return Family::kBfloat;
  if (OneOf<T, complex<float>, complex<double>, complex<long double>>) return Family::kComplex;
  if (OneOf<T, Located<short>, Located<int>, Located<long>, Located<long long>>) {
    return Family::kLocatedSigned;
  }
  if (OneOf<T, Located<float>, Located<double>, Located<long double>>) return Family::kLocatedFloat;
  return Family::kOpaque;
}

template <class T>
inline constexpr size_t kValueBytes = sizeof(T);
template <class Value>
inline constexpr size_t kValueBytes<Located<Value>> = sizeof(Value);

}  // namespace detail

// Where the data of one item lie in memory, as in MPI. Every distance is in bytes. Cheap to copy,
// and needs no Session.
class TUTTI_API Datatype {
 public:
  struct Block;

  // A type that no predefined operation knows travels as its bytes.
  template <Item T>
  static const Datatype& Of() {
    constexpr detail::Family kFamily = detail::FamilyOf<T>();
    static const Datatype kType(
        kFamily, kFamily == detail::Family::kOpaque ? sizeof(T) : detail::kValueBytes<T>);
    return kType;
  }

  // `count` runs of `run_length` items, whose starts are `stride` apart.
  static Datatype Vector(size_t count, size_t run_length, ptrdiff_t stride, const Datatype& type);
  static Datatype Struct(std::span<const Block> blocks);
  // Consecutive items of the result are `extent` apart.
  static Datatype Resized(const Datatype& type, ptrdiff_t lower_bound, ptrdiff_t extent);

  // Moving copies, so that a Datatype is never empty.
  Datatype(const Datatype&) = default;
  Datatype& operator=(const Datatype&) = default;

  size_t size() const;  // Of the data, without the gaps.
  ptrdiff_t lower_bound() const;
  ptrdiff_t extent() const;

 private:
  friend detail::Access;
  template <class>
  friend class Buffer;

  Datatype(detail::Family family, size_t value_bytes);
  explicit Datatype(std::shared_ptr<const void> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<const void> handle_;
};

// `count` consecutive items of `type`, `offset` bytes from the start.
struct Datatype::Block {
  ptrdiff_t offset;
  size_t count;
  Datatype type;
};

// In place of a call's input: the output holds it. At the root of a scatter, in place of the
// output.
inline constexpr struct InPlace {
} kInPlace;

template <class T>
class Buffer;

namespace detail {

struct Memory {
  const void* base = nullptr;
  size_t bytes = 0;
  size_t count = 0;
  const void* type = nullptr;  // Null for kInPlace.
};

// Declared only for what outlives the expression that names it.
template <std::ranges::contiguous_range Range>
  requires std::ranges::borrowed_range<Range> && std::ranges::sized_range<Range>
auto SpanOf(Range&& range) {
  return std::span(std::ranges::data(range), std::ranges::size(range));
}
template <class Value>
  requires(std::is_lvalue_reference_v<Value> && !std::ranges::range<Value>)
auto SpanOf(Value&& value) {
  return std::span(std::addressof(value), 1);
}

template <class Data>
using StoredIn = typename decltype(SpanOf(std::declval<Data>()))::element_type;

template <class Data, class T>
concept Stores = std::same_as<StoredIn<Data>, T> || std::same_as<const StoredIn<Data>, T>;

}  // namespace detail

// A view of the items that a call reads (T is const) or writes. Calls make it by themselves from a
// contiguous range or a single variable; name it only to give a Datatype.
template <class T>
class Buffer {
 public:
  template <detail::Stores<T> Data>
  Buffer(Data&& data) {
    const std::span<T> items = detail::SpanOf(std::forward<Data>(data));
    memory_ = {items.data(), items.size_bytes(), items.size(),
               Datatype::Of<std::remove_const_t<T>>().handle_.get()};
  }

  // `count` items of `type`, which must lie within `data`.
  template <detail::Stores<T> Data>
  Buffer(Data&& data, size_t count, const Datatype& type) : Buffer(std::forward<Data>(data)) {
    type_ = type.handle_;
    memory_.count = count;
    memory_.type = type_.get();
  }

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  Buffer(const Buffer<Mutable>& other) : memory_(other.memory_), type_(other.type_) {}

  Buffer(InPlace) {}

 private:
  template <class>
  friend class Buffer;
  friend class Call;

  detail::Memory memory_;
  std::shared_ptr<const void> type_;
};

template <class Data>
  requires Item<std::remove_const_t<detail::StoredIn<Data>>>
Buffer(Data&&) -> Buffer<detail::StoredIn<Data>>;
template <class Data>
Buffer(Data&&, size_t, const Datatype&) -> Buffer<detail::StoredIn<Data>>;

namespace detail {

template <class T>
T* ItemPointer(const Buffer<T>&);
template <class Data>
using QualifiedItem = std::remove_pointer_t<decltype(ItemPointer(Buffer(std::declval<Data>())))>;

}  // namespace detail

// A Buffer, or what one can be made from.
template <class Data>
using ItemOf = std::remove_const_t<detail::QualifiedItem<Data>>;
template <class Data>
concept Readable = Item<ItemOf<Data>>;
template <class Data>
concept Writable = Readable<Data> && !std::is_const_v<detail::QualifiedItem<Data>>;

// The part of a buffer that belongs to each rank, in the v forms of the collectives.
class Blocks {
 public:
  Blocks() = default;  // Where the call ignores them.
  // In items of the buffer. Without offsets, the blocks lie end to end.
  Blocks(std::span<const size_t> counts, std::span<const size_t> offsets = {})
      : counts_(counts), offsets_(offsets) {}
  // Each with a type of its own, as in MPI's w forms.
  Blocks(std::span<const Datatype::Block> typed) : typed_(typed) {}

 private:
  friend detail::Access;

  std::span<const size_t> counts_;
  std::span<const size_t> offsets_;
  std::span<const Datatype::Block> typed_;
};

}  // namespace tutti
