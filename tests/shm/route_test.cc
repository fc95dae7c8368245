#include <gtest/gtest.h>

#include <vector>

#include "transport/shm/distance.h"
#include "transport/shm/route_gauge.h"
#include "transport/shm/route_rules.h"

namespace tutti::core::shm {
namespace {

struct Traffic {
  int staged_cost;
  int single_copy_cost;
  int messages = 1000;
  size_t bytes = 1 << 20;
  bool far = false;
};

struct Tally {
  int single_copies = 0;
  int timed = 0;
};

Tally Send(RouteGauge& gauge, const Traffic& traffic) {
  Tally tally;
  for (int message = 0; message < traffic.messages; ++message) {
    RouteGauge::Record& record = gauge.For(0, traffic.bytes, traffic.far);
    const RouteGauge::Record::Plan plan = record.Next();
    const Duration cost(plan.staged ? traffic.staged_cost : traffic.single_copy_cost);
    if (plan.timed) record.Report(plan.staged, cost, traffic.bytes);
    tally.single_copies += plan.staged ? 0 : 1;
    tally.timed += plan.timed ? 1 : 0;
  }
  return tally;
}

TEST(RouteGauge, FollowsTheCheaperRouteAsCostsChangeAndTimesFewMessages) {
  RouteGauge gauge;
  for (const int single_copy_cost : {150, 300, 150}) {
    Send(gauge, {200, single_copy_cost, 3000});  // Longer than the longest rest.
    const Tally tally = Send(gauge, {200, single_copy_cost});
    if (single_copy_cost < 200) {
      EXPECT_GT(tally.single_copies, 940);
      EXPECT_LT(tally.timed, 100);
    } else {
      EXPECT_LT(tally.single_copies, 10);
      EXPECT_LT(tally.timed, 20);
    }
  }
}

TEST(RouteGauge, SoonDropsASingleCopyHoweverLongItHasPaid) {
  for (int paid = 3000; paid < 3100; ++paid) {
    for (const Traffic& changed : {Traffic{200, 300, 100}, Traffic{100, 150, 100}}) {
      RouteGauge gauge;
      Send(gauge, {200, 150, paid});
      ASSERT_LT(Send(gauge, changed).single_copies, 80) << paid;
    }
  }
}

TEST(RouteGauge, IsNotMisledByAColdStart) {
  RouteGauge gauge;
  Send(gauge, {1000, 300, 3});
  EXPECT_EQ(Send(gauge, {200, 300, 60}).single_copies, 3);
}

TEST(RouteGauge, KeepsAVerdictForEachDistance) {
  RouteGauge gauge;
  const Traffic near = {.staged_cost = 200, .single_copy_cost = 150, .messages = 20};
  const Traffic far = {.staged_cost = 200, .single_copy_cost = 400, .messages = 20, .far = true};
  Send(gauge, near);
  Send(gauge, far);
  EXPECT_EQ(Send(gauge, near).single_copies, near.messages);
  EXPECT_EQ(Send(gauge, far).single_copies, 0);
}

TEST(RouteGauge, GivesAHugeMessageOneTryInPlaceOfThree) {
  RouteGauge gauge;
  EXPECT_EQ(Send(gauge, {200, 300, 60, kLeastUncachedBytes}).single_copies, 1);
  EXPECT_EQ(Send(gauge, {200, 300, 60}).single_copies, 3);
  EXPECT_GT(Send(gauge, {200, 150, 1000, 4 * kLeastUncachedBytes}).single_copies, 940);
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

TEST(RouteRules, StageASharedOperandOfAnySizeThatGoesOneWayToADistantCore) {
  Offered operand(1 << 20);
  operand.in_reduction = operand.one_way = operand.fills_caches = true;
  EXPECT_EQ(RouteOf(operand, RemoteAddress::kSharedHeap, kNear), Route::kSingleCopy);
  EXPECT_EQ(RouteOf(operand, RemoteAddress::kSharedHeap, kFar), Route::kStaged);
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

TEST(Distance, IsDueAgainSoonerIfNoLoadCouldBeTimed) {
  Distance distance;
  const auto pages_until_due = [&] {
    int pages = 0;
    for (; !distance.due(); ++pages) distance.Count(4096);
    return pages;
  };
  EXPECT_EQ(pages_until_due(), 0);
  distance.Postpone();
  const int postponed = pages_until_due();
  distance.Note({});
  EXPECT_GT(postponed, 0);
  EXPECT_GT(pages_until_due(), postponed);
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
