// What is made of profiles and comparisons: verdicts, pages, summaries and rules.
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "base/read_file.h"
#include "bench/plan.h"
#include "diagnostics/profile/overview.h"
#include "diagnostics/profile/profile_html.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/profile/summary.h"
#include "diagnostics/report/json.h"
#include "tests/bench/reports.h"

namespace tutti::core {
namespace {

TEST(ProfileJson, EachVersionStaysReadableAndLosesNothing) {
  for (const char* name : {"profile-v1", "comparison-v1", "comparison-v2"}) {
    const std::string path = std::string("tests/bench/") + name + ".json";
    Profile profile = ReadProfile(path).value();
    const Json stored = ParseFile(path);
    const Json written = Json::parse(FormatProfileJson(profile));
    for (const auto& [key, value] : stored.items()) {
      EXPECT_TRUE(key == "version" || key == "stretches" || written.at(key) == value) << key;
    }
    if (stored.contains("stretches")) {
      EXPECT_EQ(written.at("stretches").at("pairs"), stored.at("stretches").at("pairs"));
    }
    profile.program = profile.native_mpi = profile.date = "<b>";
    Overview overview;
    overview.Add(profile);
    EXPECT_FALSE(Has(FormatProfileHtml(profile) + overview.Html(), "<b>"));
  }
  EXPECT_PRED2(Has, MessageOf(ReadProfile("tests/bench/sweep-v1.json").status()), "no profile");
}

// Two ranks run for 10 s, and each makes 1,000 calls of each size, half on either library. All in
// all Tutti would save a rank `saved` seconds, and each of ten pairs is off by `scatter`.
Profile Compared(std::initializer_list<std::tuple<size_t, double, double>> sizes_and_times,
                 double saved = 0, double scatter = 1e-4) {
  Profile profile = {.program = "app", .ranks = 2, .run_seconds = 20, .compares = true};
  for (const auto& [bytes, tutti, native] : sizes_and_times) {
    profile.comparison[CallKind::Of(Collective::kAllreduce, CallForm::kBlocking, bytes, {2})] = {
        2,
        2,
        2000.0 * static_cast<double>(bytes),
        {1000, 2 * tutti, 2e-6},
        {1000, 2 * native, 2e-6}};
  }
  profile.stretches.calls = 1000;
  for (int i = 0; i < 10; ++i) {
    profile.stretches.pairs.push_back(
        {50, 1 - saved / 20, 1 + saved / 20 + (i % 2 ? scatter : -scatter)});
  }
  return profile;
}

std::string VerdictOf(const Profile& profile) { return Conclusions(profile).back(); }

TEST(Comparison, TakesItsVerdictFromElapsedTimeAlone) {
  EXPECT_PRED2(Has, VerdictOf(Compared({}, 5)), "Tutti saves an estimated 5 +- 0.1 s, or 40.0%");
  EXPECT_PRED2(Has, VerdictOf(Compared({}, -1)), "No gain: Tutti costs an estimated 1 ");
  EXPECT_PRED2(Has, VerdictOf(Compared({{8, 1e-4, 5e-3}})), "No difference");
  EXPECT_PRED2(Has, VerdictOf(Compared({}, 0.5, 0.1)), "Run longer: the gain of 0.5 +- 0.78 s");
  Profile brief = Compared({{8, 1e-4, 5e-3}}, 5);
  brief.stretches.pairs.resize(4);
  EXPECT_PRED2(Has, VerdictOf(brief), "No verdict");
}

TEST(Comparison, HasAnIntervalThatHoldsTheTrueGain) {
  std::mt19937 random(1);
  for (const int pairs : {5, 12, 64}) {
    int held = 0;
    for (int run = 0; run < 1000; ++run) {
      Stretches stretches;
      for (int i = 0; i < pairs; ++i) {
        // A call saves 0.1 s, and the program's own time is skewed.
        const uint64_t calls = 6 * (1 + i / 4);
        std::gamma_distribution<double> work(static_cast<double>(calls) / 6, 6);
        stretches.pairs.push_back(
            {calls, work(random), work(random) + 0.1 * static_cast<double>(calls)});
        stretches.calls += 3 * calls;
      }
      const Gain gain = GainOf(stretches).value();
      held += std::abs(gain.seconds - 0.1 * static_cast<double>(stretches.calls)) <= gain.noise;
    }
    EXPECT_NEAR(held, 950, 30) << pairs << " pairs";
  }
}

TEST(Comparison, ClaimsNoMoreThanAHundredthOfTheRun) {
  const Gain gain = GainOf(Stretches{160, std::vector<StretchPair>(10, {8, 1, 3})}).value();
  EXPECT_DOUBLE_EQ(gain.seconds, 40);
  EXPECT_DOUBLE_EQ(gain.noise, 0.4);
}

TEST(Comparison, DrawsEachBarToItsMean) {
  Profile profile = Compared({{8, 254e-6, 261e-6}});
  profile.comparison.begin()->second.tutti.error_seconds = 2 * 123e-6;  // Up to 500 us.
  const std::string page = FormatProfileHtml(profile);
  EXPECT_PRED2(Has, page, "class='own' style='width: 50.80%'");
  EXPECT_PRED2(Has, page, "class='native' style='width: 52.20%'");
}

TEST(Comparison, GivesRulesWhereTheNativeMpiShortensTheRun) {
  const Profile profile = Compared({{8, 1e-5, 2e-5}, {100, 2e-3, 1e-3}, {1000, 1.2e-5, 1e-5}}, -1);
  const std::vector<Rule> rules = Tuned(profile).value();
  ASSERT_EQ(rules.size(), 1);
  EXPECT_EQ(std::tuple(rules[0].native, rules[0].bytes.min, rules[0].bytes.max, rules[0].ranks.max),
            std::tuple(true, 65, 128, 2));
  EXPECT_TRUE(Tuned(profile, Compared({{100, 1e-3, 2e-3}}, 1)).value().empty());
}

TEST(Comparison, GivesNoRuleForAWaitThatMoved) {
  // From point-to-point calls, from another collective, and beside a true loss.
  EXPECT_TRUE(Tuned(Compared({{8, 5e-3, 1e-5}})).value().empty());
  EXPECT_TRUE(Tuned(Compared({{8, 5e-3, 1e-5}, {100, 1e-5, 5e-3}})).value().empty());
  const std::vector<Rule> rules = Tuned(Compared({{8, 5e-4, 1e-5}, {100, 2e-3, 1e-3}}, -1)).value();
  ASSERT_EQ(rules.size(), 1);
  EXPECT_EQ(rules[0].bytes.max, 128);
}

TEST(Overview, AddsUpTheRunsOfEachProgram) {
  Overview overview;
  Profile loser = Compared({{8, 1e-3, 1e-3}}, -1);
  loser.program = "other";
  for (int run = 0; run < 360; ++run) {
    overview.Add(Compared({{100, 2e-3, 2e-3}}, 5));
    overview.Add(loser);
  }
  const std::string text = overview.Text();
  for (const char* part : {"720 runs of 2 programs", "1.00 +- ", "gains 40.0%", "-0.20 +- ",
                           "loses 10.5%", "Tutti saves 0.80 +- ", "of 4.40 core-hours"}) {
    EXPECT_PRED2(Has, text, part);
  }
  EXPECT_LT(text.find("up to 128 B"), text.find("up to 8 B"));
}

TEST(Comparison, GivesASweepItsCallsAndSizes) {
  const Plan plan = PlanLike(Compared({{6, 1, 1}, {100, 1, 1}}), {.data = {"warm"}}).value();
  std::vector<size_t> sizes;
  for (const Case& what : CasesOf(plan, {2}, Placement::kPacked)) {
    EXPECT_TRUE(what.collective == Collective::kAllreduce && what.form == CallForm::kBlocking);
    sizes.push_back(what.bytes);
  }
  EXPECT_EQ(sizes, (std::vector<size_t>{8, 100}));
  EXPECT_EQ(plan.rank_counts, std::vector{2});
}

}  // namespace
}  // namespace tutti::core
