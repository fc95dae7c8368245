#include <gtest/gtest.h>

#include <fstream>

#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "base/read_file.h"
#include "bench/html.h"
#include "bench/json.h"
#include "bench/plan.h"
#include "bench/plots.h"
#include "bench/tune.h"
#include "coll/ml/tuning/rule_file.h"
#include "diagnostics/profile/profile_html.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/profile/summary.h"

namespace tutti::core {
namespace {

constexpr char kFixture[] = "tests/bench/sweep-v1.json";

bool Has(const std::string& text, const std::string& part) { return text.find(part) != text.npos; }

absl::StatusOr<Results> ReadText(const std::string& text) {
  const std::string path = testing::TempDir() + "text.json";
  std::ofstream(path) << text;
  return ReadJson(path);
}

TEST(Json, Version1StaysReadableAndLosesNothing) {
  EXPECT_EQ(FormatJson(ReadJson(kFixture).value()), ReadSmallFile(kFixture).value());
}

TEST(Json, RefusesWhatIsNoSweep) {
  const auto changed = [](const char* from, const char* to) {
    return absl::StrReplaceAll(ReadSmallFile(kFixture).value(), {{from, to}});
  };
  const std::pair<std::string, const char*> cases[] = {
      {"{\n\n,", "line 3"},
      {"[]", "no sweep"},
      {std::string(100000, '['), "too deeply"},
      {changed("\"version\": 1", "\"version\": 2"), "version 2"},
      {changed("\"ranks\": ", "\"ranks\": -"), "row 1: ranks must be"},
      {changed("\"route\"", "\"road\""), "'route' not found"}};
  for (const auto& [text, reason] : cases) {
    EXPECT_PRED2(Has, MessageOf(ReadText(text).status()), reason);
  }
}

TEST(Reports, TextStaysText) {
  Results results = ReadJson(kFixture).value();
  Machine& machine = results.machine;
  const std::string odd = "=1+1,\"<b>&\n\xff";
  results.date = machine.processor = machine.system = machine.mpi = odd;
  machine.host_names = machine.software = machine.settings = {odd};
  results.rows[0].mpi = results.rows[0].tutti;

  for (const std::string& markup : {FormatHtml(results), FormatSvg(results)}) {
    EXPECT_PRED2(Has, markup, "&quot;&lt;b&gt;&amp;");
    EXPECT_FALSE(Has(markup, "<b>"));
  }
  EXPECT_PRED2(Has, FormatCsv(results), ",\"'=1+1,\"\"<b>&\n\xff\"\n");
  EXPECT_TRUE(ReadText(FormatJson(results)).ok());
  EXPECT_TRUE(ParseRules(FormatTuningFile(results, {}), "t").ok());
}

class Tune : public testing::Test {
 protected:
  // The default takes 100 us with a spread of 4.
  void Add(size_t bytes, Timing rival, Data data = Data::kWarm) {
    const Case what = {
        .collective = Collective::kAllreduce, .data = data, .shape = {8, 2}, .bytes = bytes};
    const auto choice = [&](const char* name) {
      return Choice{.algorithm = FindAlgorithm(what.collective, name), .fragment_bytes = 4096};
    };
    results_.rows.push_back({what, kDefaultVariant, choice("direct"), {100, 4}});
    results_.rows.push_back({what, "halving_doubling", choice("halving_doubling"), rival});
  }

  Results results_ = {.rounds = 9};
};

TEST_F(Tune, NeighboursWithOneWinnerShareARule) {
  Add(16, {100, 4});
  Add(64, {80, 4});
  Add(256, {50, 4});
  const std::string file = FormatTuningFile(results_, DeriveRules(results_).value());
  const std::vector<Rule> rules = ParseRules(file, "t").value();
  ASSERT_EQ(rules.size(), 1);
  EXPECT_STREQ(rules[0].algorithm->name, "halving_doubling");
  EXPECT_EQ(std::tuple(rules[0].bytes.min, rules[0].bytes.max), std::tuple(33, 256));
  EXPECT_EQ(std::tuple(rules[0].ranks.max, rules[0].hosts.min), std::tuple(8, 2));
}

TEST_F(Tune, NoRuleForNoiseAWrongResultOrALossElsewhere) {
  Add(16, {80, 17});
  Add(64, {96, 0});
  Add(256, {.median_us = 10, .correct = false});
  Add(1024, {10, 1});
  Add(1024, {120, 1}, Data::kFresh);
  EXPECT_TRUE(DeriveRules(results_).value().empty());
}

TEST_F(Tune, RefusesASweepThatCannotTell) {
  EXPECT_PRED2(Has, MessageOf(DeriveRules(results_).status()), "--algorithm");
  Add(64, {50, 0});
  results_.machine.settings = {"TUTTI_TUNING=old.toml"};
  EXPECT_PRED2(Has, MessageOf(DeriveRules(results_).status()), "TUTTI_TUNING");
  results_.rounds = 1;
  EXPECT_PRED2(Has, MessageOf(DeriveRules(results_).status()), "--rounds");
}

TEST_F(Tune, GivesTheMpiWhatItWinsAgainstTheBestVariant) {
  for (const auto& [bytes, rival_us, mpi_us] :
       {std::tuple{16, 100.0, 60.0}, {64, 50, 60}, {256, 100, 97}}) {
    Add(bytes, {rival_us, 4});
    for (Row& row : std::span(results_.rows).last(2)) row.mpi = {mpi_us, 4};
  }
  const std::vector<Rule> rules =
      ParseRules(FormatTuningFile(results_, DeriveRules(results_).value()), "t").value();
  ASSERT_EQ(rules.size(), 2);
  EXPECT_TRUE(rules[0].native && rules[0].bytes.Contains(16));
  EXPECT_TRUE(!rules[1].native && rules[1].bytes.Contains(64));
}

TEST_F(Tune, ANoisyRowStaysOutOfTheHeadline) {
  results_.machine = ReadJson(kFixture)->machine;
  results_.machine.mpi = "an MPI";
  Add(16, {100, 4});
  Add(64, {100, 4});
  results_.rows[0].mpi = {200, 20};
  results_.rows[2].mpi = {5000, 90000};
  EXPECT_PRED2(Has, FormatHtml(results_),
               ">2.00<td class='number'>2.00<td class='number'>2.00<td class='number'>10%<td>1 "
               "noisy row left out");
}

TEST(ProfileJson, Version1StaysReadableAndLosesNothing) {
  for (const char* path : {"tests/bench/profile-v1.json", "tests/bench/comparison-v1.json"}) {
    Profile profile = ReadProfile(path).value();
    EXPECT_EQ(FormatProfileJson(profile), ReadSmallFile(path).value());
    profile.program = "<b>";
    EXPECT_FALSE(Has(FormatProfileHtml(profile), "<b>"));
  }
  EXPECT_PRED2(Has, MessageOf(ReadProfile(kFixture).status()), "no profile");
}

// Two ranks each make 1,000 calls of each size, half on either library.
Profile Compared(std::initializer_list<std::tuple<size_t, double, double>> sizes_and_times) {
  Profile profile = {.ranks = 2, .run_seconds = 2, .compares = true};
  for (const auto& [bytes, tutti, native] : sizes_and_times) {
    profile.comparison[CallKind::Of(Collective::kAllreduce, CallForm::kBlocking, bytes, {2})] = {
        2,
        2,
        2000.0 * static_cast<double>(bytes),
        {1000, 2 * tutti, 2e-6},
        {1000, 2 * native, 2e-6}};
  }
  return profile;
}

TEST(Comparison, EndsWithTheGainOrSaysThatThereIsNone) {
  EXPECT_PRED2(Has, Conclusions(Compared({{8, 1e-4, 6e-4}})).back(),
               "saves an estimated 0.5 +- 0.0028 s, or 40% of the run");
  EXPECT_PRED2(Has, Conclusions(Compared({{8, 2e-4, 1e-4}})).back(),
               "No gain: Tutti costs an estimated 0.1 ");
  EXPECT_PRED2(Has, Conclusions(Compared({{8, 1e-5, 1.2e-5}})).back(), "No gain beyond the noise");
}

TEST(Comparison, GivesRulesWhereTheNativeMpiWinsBeyondTheNoise) {
  const Profile profile = Compared({{8, 1e-5, 2e-5}, {100, 2e-5, 1e-5}, {1000, 1.2e-5, 1e-5}});
  const std::vector<Rule> rules =
      ParseRules(FormatTuningFile(profile, DeriveRules(profile).value()), "t").value();
  ASSERT_EQ(rules.size(), 1);
  EXPECT_EQ(std::tuple(rules[0].native, rules[0].bytes.min, rules[0].bytes.max, rules[0].ranks.max),
            std::tuple(true, 65, 128, 2));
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
