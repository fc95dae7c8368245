#include <gtest/gtest.h>

#include "transport/shm/distance.h"
#include "transport/shm/route_gauge.h"

namespace tutti::core::shm {
namespace {

struct Traffic {
  int staged_cost;
  int single_copy_cost;
  int messages = 1000;
  size_t bytes = 1 << 20;
  bool far = false;
};

struct Unsent final : Outgoing {
  void Finish(const absl::Status& /*status*/) override {}
};

struct Tally {
  int single_copies = 0;
  int timed = 0;
};

Tally Send(RouteGauge& gauge, const Traffic& traffic) {
  Tally tally;
  Unsent outgoing;
  outgoing.data = {static_cast<std::byte*>(nullptr), traffic.bytes};
  for (int message = 0; message < traffic.messages; ++message) {
    RouteGauge::Record& record = gauge.For(outgoing, traffic.far);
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
