// Sessions among the members of a roster. A member that drops its roster looks as if it had ended.
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;
using Handles = std::vector<std::string>;

Handles MembersOf(const Roster& roster) {
  return {roster.members().begin(), roster.members().end()};
}

class Recovery : public RankTest {
 protected:
  void SetUp() override {
    if (size_ < 2) GTEST_SKIP();
  }

  // The ranks in the world of those who make the new session, in its order.
  Ints Meet(Roster& roster) {
    Session session(roster, 100s);
    Ints ranks(session.world().size());
    session.world().Run(Allgather(rank_, ranks));
    return ranks;
  }
};

TEST_F(Recovery, TheLivingMeetInOrderWhoeverHasEnded) {
  for (const int gone : {0, last_}) {
    std::optional<Roster> roster(std::in_place);
    roster->Enlist(world_);
    Handles members = MembersOf(*roster);
    ASSERT_EQ(members.at(rank_), roster->handle());
    Ints expected = Iota(size_);
    expected.erase(expected.begin() + gone);
    members.erase(members.begin() + gone);
    if (rank_ == gone) {
      roster.reset();
    } else {
      EXPECT_EQ(Meet(*roster), expected);
      EXPECT_EQ(MembersOf(*roster), members);
    }
    world_.Run(Barrier());
  }
}

TEST_F(Recovery, AMemberCanBeDroppedAndAdmittedAgain) {
  Roster roster;
  roster.Enlist(world_);
  const Handles all = MembersOf(roster);
  if (rank_ != last_) {
    roster.Set({all.begin(), all.end() - 1});
    EXPECT_EQ(Meet(roster), Iota(last_));
  }
  world_.Run(Barrier());
  roster.Set({all.rbegin(), all.rend()});
  const Ints forwards = Iota(size_);
  EXPECT_EQ(Meet(roster), Ints(forwards.rbegin(), forwards.rend()));
}

TEST_F(Recovery, ASilentMemberIsNamedAndNotDropped) {
  Roster roster;
  roster.Enlist(world_);
  if (rank_ != last_) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "timed out: member",
                        Thrown([&] { Session(roster, 300ms); }, Error::Kind::kPeerFailed));
  }
  world_.Run(Barrier());
  EXPECT_EQ(Meet(roster), Iota(size_));
}

TEST_F(Recovery, ABadListIsRefused) {
  Roster roster;
  const Roster other;
  EXPECT_REFUSED(roster.Set({other.handle()}), "must include this process's own");
  EXPECT_REFUSED(roster.Set({roster.handle(), roster.handle()}), "twice");
  EXPECT_REFUSED(roster.Set({roster.handle(), "n07"}), "\"n07\" is no handle");
  EXPECT_REFUSED(Session(roster, 0s), "must be positive");
  EXPECT_EQ(MembersOf(roster), Handles{roster.handle()});
}

}  // namespace
}  // namespace tutti::test
