// Every way of copying contiguous bytes, at every alignment of the destination.
#include "datatype/copy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "base/processor.h"
#include "datatype/copy_loops.h"

namespace tutti::core {
namespace {

using CopyFunction = void(std::byte*, const std::byte*, size_t);

// The bytes arrive, and those around them stay.
void CheckCopy(CopyFunction& copy, size_t bytes, size_t alignments) {
  std::mt19937 random(1);
  std::vector<std::byte> source(bytes + kCacheLine);
  std::ranges::generate(source, [&] { return static_cast<std::byte>(random() | 1); });
  for (size_t offset = 1; offset <= alignments; ++offset) {
    const std::byte* from = &source[random() % kCacheLine];
    std::vector<std::byte> expected(bytes + 2 * kCacheLine);
    std::vector<std::byte> actual = expected;
    std::copy_n(from, bytes, &expected[offset]);
    copy(&actual[offset], from, bytes);
    ASSERT_TRUE(actual == expected) << bytes << " bytes at offset " << offset;
  }
}

TEST(Copies, MoveTheirBytesAndNoOthers) {
  for (CopyFunction* copy : {CopyBytes, StreamBytes, CopyByLoop}) {
    for (const size_t extra : {0, 1, 63, 64, 127, 129, 30'000}) {
      CheckCopy(*copy, kMinBulkBytes + extra, kCacheLine);
    }
  }
  for (const size_t bytes : {size_t{0}, sizeof(double), kMinBulkBytes - 1}) {
    CheckCopy(CopyBytes, bytes, kCacheLine);
  }
  for (const size_t mebibytes : {1, 32}) CheckCopy(CopyBytes, (mebibytes << 20) + 3, 1);
}

}  // namespace
}  // namespace tutti::core
