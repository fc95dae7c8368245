#include "coll/sched/rhythm.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// A program that posts at the start of each period, and waits after `absence`.
struct Loop {
  Duration period;
  Duration absence;
  int64_t rounds;
};

struct Nap {
  Duration start;
  Duration length;
};

// The thread's naps beside such a program, in time since its first post.
std::vector<Nap> NapsBeside(const Loop& loop, Duration first_look, Duration end) {
  const Instant origin = Instant() + 1h;
  Rhythm rhythm;
  rhythm.Note(origin + first_look - Rhythm::kTick, true, false);  // Some earlier call.
  std::vector<Nap> naps;
  int64_t round_seen = -1;
  for (Duration now = first_look; now < end; now += rhythm.nap()) {
    const int64_t round = std::min(now / loop.period, loop.rounds - 1);
    const bool away = now - round * loop.period < loop.absence;
    rhythm.Note(origin + now, std::exchange(round_seen, round) != round, away);
    naps.push_back({now, rhythm.nap()});
  }
  return naps;
}

Duration NapAt(const std::vector<Nap>& naps, Duration moment) {
  for (const Nap& nap : naps) {
    if (moment <= nap.start + nap.length) return nap.length;
  }
  return Duration::max();
}

TEST(Rhythm, LooksOftenAtEveryReturnAndEveryPostAfterTheFirst) {
  for (const Loop loop : {Loop{20'100us, 20ms, 8}, {24ms, 20ms, 8}, {40ms, 15ms, 8}}) {
    for (Duration first_look = 100us; first_look < Rhythm::kTick; first_look += 300us) {
      const std::vector<Nap> naps = NapsBeside(loop, first_look, loop.rounds * loop.period);
      // How long the program works after its wait is known only once it has posted again.
      const int64_t first_foreseen = loop.period < 3 * loop.absence / 2 ? 1 : 2;
      for (int64_t round = 0; round < loop.rounds; ++round) {
        const Duration post = round * loop.period;
        SCOPED_TRACE(testing::Message() << loop.period / 1us << " us, round " << round);
        ASSERT_EQ(NapAt(naps, post + loop.absence), Rhythm::kQuickTick);
        if (round >= first_foreseen) {
          ASSERT_EQ(NapAt(naps, post), Rhythm::kQuickTick);
        }
      }
    }
  }
}

TEST(Rhythm, LooksSeldomForMostOfALongAbsence) {
  const Loop loop = {50ms, 49ms, 8};
  const std::vector<Nap> naps = NapsBeside(loop, 1ms, loop.rounds * loop.period);
  for (int64_t round = 2; round < loop.rounds; ++round) {
    for (Duration since = 2ms; since < loop.period * 2 / 3; since += 1ms) {
      ASSERT_EQ(NapAt(naps, round * loop.period + since), Rhythm::kTick) << round;
    }
  }
}

TEST(Rhythm, RemembersAnAbsenceThroughABurstOfOtherCalls) {
  Rhythm rhythm;
  Instant now = Instant() + 1h;
  const auto look = [&](bool freshly_posted, bool away) {
    rhythm.Note(now += rhythm.nap(), freshly_posted, away);
    return rhythm.attentive();
  };
  const auto quick_looks_while_away = [&](Duration absence) {
    int quick = look(true, true) ? 1 : 0;
    for (const Instant end = now + absence; now < end;) quick += look(false, true) ? 1 : 0;
    return quick;
  };
  const int unforeseen = quick_looks_while_away(60ms);
  for (int burst = 0; burst < 3; ++burst) look(true, false);
  const int foreseen = quick_looks_while_away(60ms);
  EXPECT_TRUE(rhythm.attentive());
  EXPECT_LT(foreseen, unforeseen / 3);
}

TEST(Rhythm, NeverLooksOftenAtAProgramThatWaitsAtOnce) {
  for (const Duration period : {Duration(100us), Duration(20ms)}) {
    // The first look falls between a post and its wait.
    for (const Nap& nap : NapsBeside({period, 50us, 20}, 10us, 20 * period)) {
      ASSERT_EQ(nap.length, Rhythm::kTick);
    }
  }
}

TEST(Rhythm, SleepsDeeplyAfterAQuietSpellEvenIfTheProgramNeverWaits) {
  for (const Duration absence : {Duration(20ms), Duration(1h)}) {
    const std::vector<Nap> naps = NapsBeside({2h, absence, 1}, 1ms, 2s);
    EXPECT_GT(NapAt(naps, Rhythm::kQuietSpell + 20ms), Rhythm::kTick);
    EXPECT_EQ(NapAt(naps, 1s), Rhythm::kDeepestSleep);
  }
}

}  // namespace
}  // namespace tutti::core
