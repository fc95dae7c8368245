#include "base/compact_list.h"

#include <gtest/gtest.h>

#include <random>

namespace tutti::core {
namespace {

size_t EncodedSize(const CompactList& list) {
  ByteWriter writer;
  list.WriteTo(writer);
  return writer.bytes().size();
}

// Random runs, repeated with a shift and cut off anywhere.
std::vector<int> RandomList(std::mt19937& random) {
  const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };
  std::vector<int> values;
  for (int runs = 1 + below(6); runs > 0; --runs) {
    const int first = below(50);
    const int stride = below(5) - 2;
    for (int i = below(5); i >= 0; --i) values.push_back(first + i * stride);
  }
  const size_t period = values.size();
  const int shift = below(9) - 4;
  for (int more = below(80); more > 0; --more)
    values.push_back(values[values.size() - period] + shift);
  if (below(3) == 0) values[below(values.size())] += 1;
  return values;
}

TEST(CompactList, GivesBackAnyList) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::vector<int> values = RandomList(random);
    const CompactList list(values);
    ASSERT_EQ(list.ToVector(), values);
    EXPECT_EQ(values[list.IndexOf(values.back())], values.back());
    ByteWriter writer;
    list.WriteTo(writer);
    ByteReader reader(writer.bytes());
    EXPECT_EQ(CompactList::ReadFrom(reader), list);
  }
}

TEST(CompactList, TakesAFormulaForARegularList) {
  for (const auto formula : {+[](int i) { return i / 128; }, +[](int i) { return i % 1000; },
                             +[](int i) { return 7 - 3 * i; },
                             +[](int i) { return i / 8 * 8 + i % 2 * 4 + i % 8 / 2; }}) {
    std::vector<int> values(100000);
    for (int i = 0; int& value : values) value = formula(i++);
    EXPECT_LT(EncodedSize(CompactList(values)), 100);
  }
}

TEST(CompactList, IotaEqualsTheListThatItStandsFor) {
  EXPECT_EQ(CompactList::Iota(1), CompactList(std::vector{0}));
  EXPECT_EQ(CompactList::Iota(3), CompactList(std::vector{0, 1, 2}));
}

}  // namespace
}  // namespace tutti::core
