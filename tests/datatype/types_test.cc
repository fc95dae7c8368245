// Types, the convertor and user operations, against type maps that are written out in full.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "base/block_pool.h"
#include "base/error.h"
#include "datatype/convertor.h"
#include "datatype/operation.h"

namespace tutti::core {
namespace {

using Bytes = std::vector<std::byte>;
using enum Element;

Ref<Datatype> Vector(size_t count, size_t length, ptrdiff_t stride, const Datatype& type) {
  return Datatype::Vector(count, length, stride, type).value();
}
Ref<Datatype> Struct(const std::vector<Datatype::Block>& blocks) {
  return Datatype::Struct(blocks).value();
}
Ref<Datatype> Resized(const Datatype& type, ptrdiff_t lower_bound, ptrdiff_t extent) {
  return Datatype::Resized(type, lower_bound, extent).value();
}

// The type map of the MPI standard.
struct TypeMap {
  struct Entry {
    Element element;
    ptrdiff_t at;
    ptrdiff_t size;
  };

  void Add(const TypeMap& other, ptrdiff_t origin, size_t count) {
    const ptrdiff_t step = other.extent();
    for (size_t i = 0; i < count; ++i, origin += step) {
      for (const Entry& e : other.entries) entries.push_back({e.element, origin + e.at, e.size});
      for (const ptrdiff_t marker : other.lower_markers) lower_markers.insert(origin + marker);
      for (const ptrdiff_t marker : other.upper_markers) upper_markers.insert(origin + marker);
    }
  }

  std::vector<ptrdiff_t> Offsets() const {
    std::vector<ptrdiff_t> offsets;
    for (const Entry& e : entries) {
      for (ptrdiff_t i = 0; i < e.size; ++i) offsets.push_back(e.at + i);
    }
    return offsets;
  }

  ptrdiff_t first() const { return entries.empty() ? 0 : std::ranges::min(Offsets()); }
  ptrdiff_t span() const { return entries.empty() ? 0 : std::ranges::max(Offsets()) + 1 - first(); }
  ptrdiff_t lower_bound() const { return lower_markers.empty() ? first() : *lower_markers.begin(); }

  ptrdiff_t extent() const {
    if (!upper_markers.empty()) return *upper_markers.rbegin() - lower_bound();
    ptrdiff_t alignment = 1;
    for (const Entry& e : entries) alignment = std::max(alignment, e.size);
    return (span() + alignment - 1) / alignment * alignment;
  }

  std::vector<Entry> entries;
  std::set<ptrdiff_t> lower_markers;
  std::set<ptrdiff_t> upper_markers;
};

struct Sample {
  Ref<Datatype> type;
  TypeMap map;
};

class RandomTypes : public testing::Test {
 protected:
  int Between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  size_t Count() { return Between(0, 9) == 0 ? 0 : Between(1, 3); }

  Bytes Noise(size_t size) {
    Bytes bytes(size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
    return bytes;
  }

  Sample Any(int depth) {
    const int kind = depth == 0 ? 0 : Between(0, 5);
    if (kind == 0) return AnyElement();
    if (kind <= 2) return AnyVector(Any(depth - 1));
    return kind <= 4 ? AnyStruct(depth - 1) : AnyResized(Any(depth - 1));
  }

  // The packed bytes in pieces of random length, last piece first.
  std::vector<std::pair<size_t, size_t>> Pieces(size_t size) {
    std::vector<std::pair<size_t, size_t>> pieces;
    while (size > 0) {
      const size_t length = std::min<size_t>(size, Between(1, Between(0, 1) == 0 ? 7 : 200));
      size -= length;
      pieces.emplace_back(size, length);
    }
    return pieces;
  }

 private:
  Sample AnyElement() {
    const TypeMap::Entry all[] = {{kByte, 0, 1}, {kInt16, 0, 2}, {kFloat, 0, 4}, {kDouble, 0, 8}};
    const TypeMap::Entry entry = all[Between(0, 3)];
    return {Ref(&Datatype::Of(entry.element)), {{entry}}};
  }

  Sample AnyVector(const Sample& inner) {
    const size_t count = Count();
    const size_t length = Count();
    const ptrdiff_t stride =
        Between(0, 1) == 0 ? Between(-40, 40) : Between(-3, 4) * inner.map.extent();
    Sample vector{Vector(count, length, stride, *inner.type)};
    for (size_t i = 0; i < count; ++i) vector.map.Add(inner.map, ptrdiff_t(i) * stride, length);
    return vector;
  }

  Sample AnyStruct(int depth) {
    std::vector<Ref<Datatype>> members(Count());
    std::vector<Datatype::Block> blocks;
    TypeMap map;
    for (Ref<Datatype>& member : members) {
      const Sample inner = Any(depth);
      member = inner.type;
      const ptrdiff_t touching = map.first() + map.span() - inner.map.first();
      blocks.push_back({Between(0, 1) == 0 ? touching : Between(-99, 99), Count(), member.get()});
      map.Add(inner.map, blocks.back().displacement, blocks.back().count);
    }
    return {Struct(blocks), map};
  }

  Sample AnyResized(const Sample& inner) {
    const ptrdiff_t lower = Between(-9, 9);
    const ptrdiff_t extent = Between(-2, 2) * Between(1, 24);
    return {Resized(*inner.type, lower, extent), {inner.map.entries, {lower}, {lower + extent}}};
  }

  std::mt19937 random_{20};
};

TEST_F(RandomTypes, HaveTheBoundsElementAndSignatureOfTheirTypeMap) {
  std::map<std::vector<Element>, uint64_t> signatures;
  std::set<uint64_t> distinct;
  for (int round = 0; round < 2000; ++round) {
    SCOPED_TRACE(round);
    const auto [type, map] = Any(4);
    ASSERT_EQ(type->size(), map.Offsets().size());
    ASSERT_EQ(type->lower_bound(), map.lower_bound());
    ASSERT_EQ(type->extent(), map.extent());
    ASSERT_EQ(type->true_lower_bound(), map.first());
    ASSERT_EQ(type->true_extent(), map.span());

    const size_t count = Count();
    std::vector<Element> sequence;
    for (size_t i = 0; i < count; ++i) {
      for (const TypeMap::Entry& entry : map.entries) sequence.push_back(entry.element);
    }
    const uint64_t signature = type->Signature(count);
    ASSERT_EQ(signatures.try_emplace(sequence, signature).first->second, signature);
    distinct.insert(signature);
    if (sequence.empty()) continue;
    const bool mixed = std::ranges::min(sequence) != std::ranges::max(sequence);
    ASSERT_EQ(type->element(), mixed ? kMixed : sequence[0]);
  }
  EXPECT_EQ(distinct.size(), signatures.size());
}

TEST_F(RandomTypes, PackAndUnpackInAnyPieces) {
  for (int round = 0; round < 1500; ++round) {
    SCOPED_TRACE(round);
    const auto [type, item] = Any(4);
    const size_t count = Count();
    TypeMap map;
    map.Add(item, 0, count);
    const ptrdiff_t first = map.first();
    const std::vector<ptrdiff_t> offsets = map.Offsets();
    const Bytes source = Noise(map.span());
    Bytes expected_packed;
    Bytes expected_memory(source.size());
    for (const ptrdiff_t offset : offsets) {
      expected_packed.push_back(expected_memory[offset - first] = source[offset - first]);
    }

    Bytes packed(offsets.size());
    Bytes memory(source.size());
    const Convertor from(Convertor::Displace(source.data(), -first), count, *type);
    const Convertor to(Convertor::Displace(memory.data(), -first), count, *type);
    for (const auto& [position, length] : Pieces(packed.size())) {
      const std::span piece = std::span(packed).subspan(position, length);
      from.Slice(position, length).Pack(0, piece);
      to.Unpack(position, piece);
    }
    ASSERT_EQ(packed, expected_packed);
    ASSERT_EQ(memory, expected_memory);

    std::ranges::fill(memory, std::byte{0});
    to.CopyFrom(from);
    ASSERT_EQ(memory, expected_memory);
  }
}

std::byte Mix(std::byte left, std::byte right) { return (left << 1) ^ right; }

// Applies Mix through a user's operation that finds the bytes by the type map alone.
void CheckUserOperation(const Datatype& type, const std::vector<ptrdiff_t>& offsets, Bytes left,
                        Bytes right) {
  const auto function = [&](const void* in, void* inout, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      for (const ptrdiff_t offset : offsets) {
        const ptrdiff_t at = ptrdiff_t(i) * type.extent() + offset;
        std::byte* target = Convertor::Displace(inout, at);
        *target = Mix(*Convertor::Displace(in, at), *target);
      }
    }
  };
  std::vector<Bytes> buffers = {left, right};
  std::vector<Bytes> expected = buffers;
  std::ranges::transform(left, right, expected[1].begin(), Mix);

  BlockPool pool;
  const std::array<const std::byte*, 2> operands = {buffers[0].data(), buffers[1].data()};
  const PooledBytes scratch(pool, Operation::UserScratchBytes(type, operands, left.size()));
  Operation::User(function, false)
      ->ApplyUser(type, buffers[0].data(), buffers[1].data(), left.size(), scratch.data());
  ASSERT_EQ(buffers, expected);
}

TEST_F(RandomTypes, ReachAUserOperationLaidOutAsTheySay) {
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const auto [type, map] = Any(3);
    const std::vector<ptrdiff_t> offsets = map.Offsets();
    if (std::set(offsets.begin(), offsets.end()).size() != offsets.size()) continue;  // Overlaps.
    const size_t bytes = Count() * type->size();
    if (bytes != 0) CheckUserOperation(*type, offsets, Noise(bytes), Noise(bytes));
  }
}

TEST_F(RandomTypes, UserOperationsNeedLittleScratchWhateverTheBounds) {
  constexpr ptrdiff_t kFar = ptrdiff_t{1} << 50;
  constexpr size_t kBytes = 80'000;
  const Ref<Datatype> far = Struct({{kFar, 2, &Datatype::Of(kByte)}});
  for (const Ref<Datatype>& type : {far, Resized(*far, 0, -6), Resized(*far, -kFar, kFar)}) {
    const std::byte* misaligned = Convertor::Displace(nullptr, 1);
    EXPECT_LT(Operation::UserScratchBytes(*type, {&misaligned, 1}, size_t{1} << 40), 200'000U);
    CheckUserOperation(*type, {kFar, kFar + 1}, Noise(kBytes), Noise(kBytes));
  }
}

TEST(Datatype, PairsAreTheirCStructs) {
  const auto check = []<class Value>(Element pair, Element value, Value) {
    struct CPair {
      Value value;
      int index;
    };
    const Datatype& type = Datatype::Of(pair);
    EXPECT_EQ(type.size(), sizeof(Value) + sizeof(int));
    EXPECT_EQ(type.extent(), ptrdiff_t{sizeof(CPair)});
    EXPECT_EQ(type.true_extent(), ptrdiff_t{offsetof(CPair, index) + sizeof(int)});
    EXPECT_EQ(type.Signature(3),
              Struct({{0, 1, &Datatype::Of(value)}, {16, 1, &Datatype::Of(kInt32)}})->Signature(3));
    EXPECT_EQ(Operation::Of(Operator::kMinLoc).UnitBytes(*Vector(2, 2, 99, type)), type.size());
  };
  check(kInt16IntPair, kInt16, int16_t{});
  check(kInt32IntPair, kInt32, int32_t{});
  check(kInt64IntPair, kInt64, int64_t{});
  check(kFloatIntPair, kFloat, 0.0F);
  check(kDoubleIntPair, kDouble, 0.0);
  check(kLongDoubleIntPair, kLongDouble, 0.0L);
}

TEST(Datatype, TouchingRunsMerge) {
  const Datatype& word = Datatype::Of(kInt32);
  const Ref<Datatype> whole = Struct({{8, 2, &word}, {16, 1, Vector(3, 2, 8, word).get()}});
  EXPECT_TRUE(whole->IsContiguous(5));
  EXPECT_FALSE(Struct({{4, 1, &word}, {0, 1, &word}})->IsContiguous(1));
}

TEST(Datatype, AbsoluteAddressesNeedNoBuffer) {
  const int32_t near = 7;
  static const int32_t far = 9;
  const Datatype& word = Datatype::Of(kInt32);
  const Ref<Datatype> type = Struct({{reinterpret_cast<ptrdiff_t>(&near), 1, &word},
                                     {reinterpret_cast<ptrdiff_t>(&far), 1, &word}});
  std::vector<int32_t> packed(2);
  Convertor(nullptr, 1, *type).Pack(0, std::as_writable_bytes(std::span(packed)));
  EXPECT_EQ(packed, std::vector({near, far}));
}

TEST(Datatype, SeeksFarBeyondFourGibibytes) {
  const std::vector<int32_t> memory = {1, 2, 3};
  const size_t count = size_t{1} << 40;
  const Ref<Datatype> type = Vector(count, 1, 0, *Vector(2, 1, 8, Datatype::Of(kInt32)));
  EXPECT_EQ(type->size(), 8 * count);
  EXPECT_EQ(type->Signature(1), Datatype::Of(kInt32).Signature(2 * count));
  std::vector<int32_t> packed(3);
  Convertor(memory.data(), 1, *type)
      .Pack(8 * count - 12, std::as_writable_bytes(std::span(packed)));
  EXPECT_EQ(packed, std::vector({3, 1, 3}));
}

TEST(Datatype, RefusesOverflow) {
  const Datatype& word = Datatype::Of(kInt32);
  const std::vector<Datatype::Block> too_far = {{PTRDIFF_MAX - 2, 1, &word}};
  const std::vector<Datatype::Block> too_wide = {{PTRDIFF_MIN, 1, &word}, {8, 1, &word}};
  for (const auto& type :
       {Datatype::Vector(SIZE_MAX, SIZE_MAX, 4, word), Datatype::Vector(SIZE_MAX / 4, 1, 0, word),
        Datatype::Vector(3, 1, PTRDIFF_MIN, word), Datatype::Resized(word, PTRDIFF_MAX, 1),
        Datatype::Struct(too_far), Datatype::Struct(too_wide)}) {
    EXPECT_EQ(FaultOf(type.status()), Fault::kLimit);
  }
}

TEST(Datatype, NestsUpToTheLimit) {
  const Datatype& byte = Datatype::Of(kByte);
  Ref<Datatype> type(&byte);
  for (int depth = 0; depth < Datatype::kMaxNesting; ++depth) {
    type = Struct({{1, 1, type.get()}, {0, 1, &byte}});
  }
  EXPECT_TRUE(Datatype::Resized(*type, 0, 1).ok());
  EXPECT_EQ(FaultOf(Datatype::Struct({{{1, 1, type.get()}, {0, 1, &byte}}}).status()),
            Fault::kLimit);

  Bytes memory(type->size());
  for (size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<std::byte>(i);
  Bytes packed(memory.size());
  Convertor(memory.data(), 1, *type).Pack(0, packed);
  EXPECT_EQ(packed, Bytes(memory.rbegin(), memory.rend()));
}

}  // namespace
}  // namespace tutti::core
