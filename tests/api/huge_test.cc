// Messages of more than 4 GiB, on two ranks.
#include <algorithm>
#include <cstdint>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

using Huge = RankTest;

// More items than 32 bits count. Each is a function of its whole position.
constexpr size_t kItems = (size_t{1} << 32) + 4099;

uint8_t ValueAt(size_t position) {
  return static_cast<uint8_t>(position * 0x9e3779b97f4a7c15 >> 56);
}

void Fill(std::span<uint8_t> data) {
  for (size_t i = 0; i < data.size(); ++i) data[i] = ValueAt(i);
}

size_t CountWrong(std::span<const uint8_t> data, int factor) {
  size_t wrong = 0;
  for (size_t i = 0; i < data.size(); ++i) {
    wrong += data[i] != static_cast<uint8_t>(factor * ValueAt(i)) ? 1 : 0;
  }
  return wrong;
}

TEST_F(Huge, BcastAllreduceMessageAndAllgather) {
  ASSERT_EQ(size_, 2);
  std::vector<uint8_t> data(kItems);
  if (rank_ == 1) Fill(data);
  world_.Run(Bcast(data, 1));
  EXPECT_EQ(CountWrong(data, 1), 0U);

  world_.Run(Allreduce(kInPlace, data, kSum));
  EXPECT_EQ(CountWrong(data, 2), 0U);

  if (rank_ == 0) {
    Fill(data);
    world_.Run(Send(data, 1));
  } else {
    EXPECT_EQ(world_.Run(Receive(data, 0)).bytes, kItems);
  }
  EXPECT_EQ(CountWrong(data, 1), 0U);

  const std::vector<size_t> counts = {kItems - 100, 100};
  const std::span all(data);
  std::ranges::fill(rank_ == 0 ? all.last(counts[1]) : all.first(counts[0]), 0);
  world_.Run(Allgatherv(kInPlace, data, {counts}));
  EXPECT_EQ(CountWrong(data, 1), 0U);
}

}  // namespace
}  // namespace tutti::test
