#include <gtest/gtest.h>

#include <vector>

#include "transport/shm/distance.h"
#include "transport/shm/route_gauge.h"
#include "transport/shm/route_rules.h"

namespace tutti::core::shm {
namespace {

// How many of a thousand messages go by single copy, at these costs.
int SingleCopies(RouteGauge& gauge, int staged_cost, int single_copy_cost, size_t bytes = 1 << 20) {
  int count = 0;
  for (int message = 0; message < 1000; ++message) {
    RouteGauge::Record& record = gauge.For(0, bytes);
    const RouteGauge::Record::Plan plan = record.Next();
    const Duration cost(plan.staged ? staged_cost : single_copy_cost);
    if (plan.timed) record.Report(plan.staged, cost, bytes);
    count += plan.staged ? 0 : 1;
  }
  return count;
}

TEST(RouteGauge, FollowsTheCheaperRouteAsCostsChange) {
  RouteGauge gauge;
  EXPECT_GT(SingleCopies(gauge, 200, 150), 940);
  EXPECT_LT(SingleCopies(gauge, 200, 300), 20);
  for (int i = 0; i < 3; ++i) SingleCopies(gauge, 200, 150);  // Longer than the longest rest.
  EXPECT_GT(SingleCopies(gauge, 200, 150), 940);
  EXPECT_LT(SingleCopies(gauge, 100, 150), 80);
}

TEST(RouteGauge, GivesAHugeMessageOneTryInPlaceOfThree) {
  RouteGauge gauge;
  const int tries = SingleCopies(gauge, 200, 300, kLeastUncachedBytes);
  EXPECT_GT(tries, 0);
  EXPECT_EQ(SingleCopies(gauge, 200, 300), 3 * tries);
  EXPECT_GT(SingleCopies(gauge, 200, 150, 4 * kLeastUncachedBytes), 940);
}

struct Offered final : Outgoing {
  explicit Offered(size_t bytes) : buffer(bytes) { data = Convertor(buffer.data(), bytes); }
  void Finish(const absl::Status&) override {}

  std::vector<std::byte> buffer;
};

constexpr Placement kNear = {.far = false, .crowded = false};
constexpr Placement kFar = {.far = true, .crowded = false};
constexpr Placement kCrowded = {.far = false, .crowded = true};

TEST(RouteRules, LeaveMiddlingSharedBuffersToTheGaugeUnlessRanksAreCrowded) {
  constexpr auto kHeap = RemoteAddress::kSharedHeap;
  EXPECT_EQ(RouteOf(Offered(16 << 10), kHeap, kNear), Route::kStaged);
  EXPECT_EQ(RouteOf(Offered(64 << 10), kHeap, kNear), Route::kAuto);
  EXPECT_EQ(RouteOf(Offered(64 << 10), kHeap, kCrowded), Route::kSingleCopy);
  EXPECT_EQ(RouteOf(Offered(1 << 20), kHeap, kNear), Route::kSingleCopy);
}

TEST(RouteRules, KeepASharedOperandFromADistantCoreWhileTheCachesHoldIt) {
  Offered operand(1 << 20);
  operand.in_reduction = true;
  EXPECT_EQ(RouteOf(operand, RemoteAddress::kSharedHeap, kNear), Route::kSingleCopy);
  EXPECT_EQ(RouteOf(operand, RemoteAddress::kSharedHeap, kFar), Route::kStaged);
  operand.fills_caches = true;
  EXPECT_EQ(RouteOf(operand, RemoteAddress::kSharedHeap, kFar), Route::kSingleCopy);
}

TEST(RouteRules, ChargeASingleCopyForDistanceAndStagingForAFullCache) {
  Offered message(1 << 20);
  const auto staging_surcharge = [&](Placement placement) {
    constexpr Duration kSpent(1000);
    return WithAftermath(kSpent, true, message, placement) -
           WithAftermath(kSpent, false, message, placement);
  };
  EXPECT_EQ(staging_surcharge(kNear).count(), 0);
  EXPECT_LT(staging_surcharge(kFar).count(), 0);
  message.fills_caches = true;
  EXPECT_GT(staging_surcharge(kNear).count(), 0);
  EXPECT_EQ(staging_surcharge(kFar).count(), 0);
}

TEST(RouteRules, FollowAForcedRouteOnlyIfThePeerCanReachTheBuffer) {
  Offered message(16 << 10);
  message.route = Route::kSingleCopy;
  EXPECT_EQ(RouteOf(message, RemoteAddress::kProcess, kNear), Route::kSingleCopy);
  EXPECT_EQ(RouteOf(message, RemoteAddress::kUnreachable, kNear), Route::kStaged);
}

TEST(Distance, FollowsAMoveButNotAnInterrupt) {
  constexpr std::chrono::nanoseconds kCache(25);
  constexpr std::chrono::nanoseconds kMemory(120);
  Distance distance;
  for (const bool far : {false, true, false}) {
    for (int load = 0; load < 100; ++load) {
      distance.Note(far ? kMemory : kCache);
      if (load >= 3) {
        ASSERT_EQ(distance.far(), far);
      }
    }
    distance.Note(far ? kCache : std::chrono::milliseconds(1));
    EXPECT_EQ(distance.far(), far);
  }
}

}  // namespace
}  // namespace tutti::core::shm
