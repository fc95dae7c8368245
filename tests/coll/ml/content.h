// The values that test cases carry, and the tests' own arithmetic on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "datatype/datatype.h"
#include "datatype/operation.h"

namespace tutti::test {

using Bytes = std::vector<std::byte>;

// A kind of element together with an operation whose results are exact in any grouping.
struct Content {
  const char* name;
  core::Element element;
  core::Operator operation;
  bool commutative;
  size_t value_bytes;
  size_t index_offset;  // Of a pair's int in memory; 0 for any other element.
  size_t extent;
  // Both work on `count` packed elements. `combine` sets right = left op right.
  void (*generate)(uint64_t seed, std::byte* out, size_t count);
  void (*combine)(const std::byte* left, std::byte* right, size_t count);

  size_t packed_bytes() const { return value_bytes + (index_offset != 0 ? sizeof(int) : 0); }
};

std::span<const Content> Contents();

// A well-mixed function of its arguments, the same on every rank.
constexpr uint64_t Mix(uint64_t a, uint64_t b) {
  uint64_t x = (a + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9 + b;
  x = (x ^ (x >> 31)) * 0x94d049bb133111eb;
  return x ^ (x >> 29);
}

// Seeded choices that do not depend on the standard library's distributions.
class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(seed) {}

  uint64_t Next() { return Mix(seed_, ++throws_); }
  size_t Below(size_t limit) { return Next() % limit; }
  bool OneIn(size_t chances) { return Below(chances) == 0; }
  const auto& Pick(const auto& choices) { return choices[Below(choices.size())]; }

 private:
  uint64_t seed_;
  uint64_t throws_ = 0;
};

}  // namespace tutti::test
