#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "transport/shm/claims.h"
#include "transport/shm/route_gauge.h"
#include "transport/shm/segment.h"

namespace tutti::core::shm {
namespace {

TEST(Claims, GiveEveryByteToOneSide) {
  std::mt19937_64 random(1);
  for (const size_t bytes : {size_t{1}, size_t{4096}, size_t{1'000'003}, (size_t{5} << 30) + 8}) {
    const Claims::Key key{7, bytes};
    Claims claims;
    claims.Reset(key);
    size_t front = 0;
    size_t back = bytes;
    while (front < back) {
      const size_t wish = random() % (bytes / 8 + 1);
      if (random() % 2 == 0) {
        const ByteRange range = claims.ClaimFront(key, wish);
        ASSERT_EQ(range.position, front);
        front += range.bytes;
        continue;
      }
      const ByteRange range = claims.ClaimBack(key, wish);
      ASSERT_EQ(range.position + range.bytes, back);
      ASSERT_EQ(range.position % kCutAlignment, 0);
      if (random() % 4 == 0) {
        claims.ReturnBack(key, range);
      } else {
        back = range.position;
      }
    }
    EXPECT_EQ(front, back);
    EXPECT_EQ(claims.ClaimBack(key, bytes).bytes, 0);
  }
}

TEST(Claims, RefuseAnEarlierOffer) {
  Claims claims;
  claims.Reset({8, 1 << 20});
  EXPECT_EQ(claims.ClaimBack({7, 1 << 20}, 4096).bytes, 0);
}

// How many of a thousand messages go by single copy, at these costs.
int SingleCopies(RouteGauge& gauge, int staged_cost, int single_copy_cost) {
  int count = 0;
  for (int message = 0; message < 1000; ++message) {
    RouteGauge::Record& record = gauge.For(0, 1 << 20);
    const RouteGauge::Record::Plan plan = record.Next();
    const Duration cost(plan.staged ? staged_cost : single_copy_cost);
    if (plan.timed) record.Report(plan.staged, cost, 1 << 20);
    count += plan.staged ? 0 : 1;
  }
  return count;
}

TEST(RouteGauge, FollowsTheCheaperRouteAsCostsChange) {
  RouteGauge gauge;
  EXPECT_GT(SingleCopies(gauge, 200, 150), 990);
  EXPECT_LT(SingleCopies(gauge, 200, 300), 20);
  for (int i = 0; i < 3; ++i) SingleCopies(gauge, 200, 150);  // Longer than the longest rest.
  EXPECT_EQ(SingleCopies(gauge, 200, 150), 1000);
}

TEST(Segment, TakesAtMostFourMebibytesForEachRank) {
  for (const int ranks : {2, 100, 256, 1024, 3000}) {
    EXPECT_LE(Segment::FileBytes(ranks).value_or(SIZE_MAX), ranks * (size_t{4} << 20)) << ranks;
  }
  EXPECT_EQ(Segment::FileBytes(100'000), std::nullopt);
}

}  // namespace
}  // namespace tutti::core::shm
