#include "coll/sched/doorbell.h"

#include <poll.h>

#include <vector>

#include "gtest/gtest.h"

namespace tutti::core {
namespace {

bool IsRinging(const Doorbell& bell) {
  pollfd watched = {.fd = bell.descriptor(), .events = POLLIN};
  return poll(&watched, 1, 0) == 1;
}

TEST(Doorbell, RingsHoweverManyOfItsEarlierRingsAreUnread) {
  Doorbell ringer;
  ringer.Open();
  std::vector<Doorbell> bells(100);
  for (Doorbell& bell : bells) {
    bell.Open();
    ASSERT_FALSE(IsRinging(bell));
    for (int ring = 0; ring < 20; ++ring) ringer.Ring(bell.address());
    ASSERT_TRUE(IsRinging(bell));
  }
  bells.back().Silence();
  EXPECT_FALSE(IsRinging(bells.back()));
}

}  // namespace
}  // namespace tutti::core
