// Messages so large that their results are written past the caches.
#include <algorithm>
#include <numeric>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

constexpr size_t kItems = (size_t{13} << 20) / sizeof(double) + 3;

// The parameter tells whether the buffers are shared.
class Uncached : public RankTest, public testing::WithParamInterface<bool> {
 protected:
  std::span<double> Buffer(size_t items) {
    if (GetParam()) return shared_.emplace_back(items, -1, TheSession());
    return private_.emplace_back(items, -1);
  }

  std::span<double> Input(size_t items) {
    const std::span input = Buffer(items);
    std::iota(input.begin(), input.end(), rank_);
    return input;
  }

  size_t CountWrongSums(std::span<const double> sums, size_t first_item) const {
    size_t wrong = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      wrong += sums[i] != static_cast<double>((first_item + i) * size_ + rank_sum_) ? 1 : 0;
    }
    return wrong;
  }

 private:
  std::vector<std::vector<double>> private_;
  std::vector<std::vector<double, Allocator<double>>> shared_;
};

TEST_P(Uncached, ReduceLeavesTheItemsBesideItsResultAlone) {
  const std::span input = Input(kItems);
  for (int root = 0; root < size_; ++root) {
    const std::span room = Buffer(kItems + 2);
    const std::span sums = room.subspan(1, kItems);
    world_.Run(Reduce(input, sums, kSum, root));
    EXPECT_EQ(CountWrongSums(sums, 0), rank_ == root ? 0 : kItems);
    EXPECT_EQ(room.front(), -1);
    EXPECT_EQ(room.back(), -1);
  }
}

TEST_P(Uncached, ReduceScatterGivesEachRankItsSums) {
  const std::span input = Input(kItems * size_);
  const std::span sums = Buffer(kItems);
  world_.Run(ReduceScatterBlock(input, sums, kSum));
  EXPECT_EQ(CountWrongSums(sums, kItems * rank_), 0);
  world_.Run(ReduceScatterBlock(kInPlace, input, kSum));
  EXPECT_EQ(CountWrongSums(input.first(kItems), kItems * rank_), 0);
}

INSTANTIATE_TEST_SUITE_P(PrivateAndShared, Uncached, testing::Bool());

}  // namespace
}  // namespace tutti::test
