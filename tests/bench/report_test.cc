#include <gtest/gtest.h>

#include <fstream>

#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "base/read_file.h"
#include "bench/html.h"
#include "bench/json.h"
#include "bench/plots.h"
#include "tests/bench/reports.h"

namespace tutti::core {
namespace {

constexpr char kFixture[] = "tests/bench/sweep-v1.json";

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
  EXPECT_TRUE(Tuned(results).ok());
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
  const std::vector<Rule> rules = Tuned(results_).value();
  ASSERT_EQ(rules.size(), 1);
  EXPECT_STREQ(rules[0].algorithm->name, "halving_doubling");
  EXPECT_EQ(std::tuple(rules[0].bytes.min, rules[0].bytes.max), std::tuple(33, 256));
  EXPECT_EQ(std::tuple(rules[0].ranks.max, rules[0].hosts.min), std::tuple(8, 2));
}

TEST_F(Tune, RulesCoverTheCountsBetweenThoseMeasured) {
  Add(64, {50, 4});
  Results larger = results_;
  for (Row& row : larger.rows) row.what.shape = {128, 8};
  const std::vector<Rule> rules = Tuned(results_, larger).value();
  ASSERT_EQ(rules.size(), 2);
  const auto counts = [](const Rule& rule) {
    return std::tuple(rule.ranks.min, rule.ranks.max, rule.hosts.min, rule.hosts.max);
  };
  EXPECT_EQ(counts(rules[0]), std::tuple(8, 32, 2, 4));
  EXPECT_EQ(counts(rules[1]), std::tuple(33, 128, 5, 8));
}

TEST_F(Tune, NoRuleForNoiseAWrongResultOrALossElsewhere) {
  Add(16, {80, 17});
  Add(64, {96, 0});
  Add(256, {.median_us = 10, .correct = false});
  Add(1024, {10, 1});
  Add(1024, {120, 1}, Data::kFresh);
  EXPECT_TRUE(Tuned(results_).value().empty());
}

TEST_F(Tune, RefusesASweepThatCannotTell) {
  EXPECT_PRED2(Has, MessageOf(Tuned(results_).status()), "--algorithm");
  Add(64, {50, 0});
  results_.machine.settings = {"TUTTI_TUNING=old.toml"};
  EXPECT_PRED2(Has, MessageOf(Tuned(results_).status()), "TUTTI_TUNING");
  results_.rounds = 1;
  EXPECT_PRED2(Has, MessageOf(Tuned(results_).status()), "--rounds");
}

TEST_F(Tune, GivesTheMpiWhatItWinsAgainstTheBestVariant) {
  for (const auto& [bytes, rival_us, mpi_us] :
       {std::tuple{16, 100.0, 60.0}, {64, 50, 60}, {256, 100, 97}}) {
    Add(bytes, {rival_us, 4});
    for (Row& row : std::span(results_.rows).last(2)) row.mpi = {mpi_us, 4};
  }
  const std::vector<Rule> rules = Tuned(results_).value();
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

}  // namespace
}  // namespace tutti::core
