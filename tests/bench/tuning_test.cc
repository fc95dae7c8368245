#include <gtest/gtest.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "base/read_file.h"
#include "bench/link_fit.h"
#include "coll/ml/tuning/default_rules.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/shadows.h"
#include "coll/ml/tuning/spelling.h"

namespace tutti::core {
namespace {

std::string Fixture() { return ReadSmallFile("tests/bench/tuning-v1.toml").value(); }

// The rules in their one spelling, or the error.
std::string Reading(const std::string& text) {
  const absl::StatusOr<std::vector<Rule>> rules = ParseRules(text, "t");
  if (!rules.ok()) return MessageOf(rules.status());
  std::string all;
  for (const Rule& rule : *rules) all += FormatRule(rule);
  return all;
}

TEST(Sizes, TakeEverySpelling) {
  for (const char* text : {"65536", "64k", "64K", "64 KiB", " 64kb ", "65536 B"}) {
    EXPECT_EQ(ParseSize(text).value_or(0), 65536) << text;
  }
  for (const char* text : {"", "k", "-1", "1.5m", "64 kilo", "1,024", "0x10", "99999999t"}) {
    EXPECT_FALSE(ParseSize(text).ok()) << text;
  }
  for (const size_t bytes : {0UL, 1UL, 1025UL, 3UL << 20, 1UL << 60, ~0UL}) {
    EXPECT_EQ(ParseSize(FormatSize(bytes)).value(), bytes);
  }
}

TEST(TuningFile, Version1StaysReadable) {
  const std::vector<Rule> rules = ParseRules(Fixture(), "t").value();
  ASSERT_EQ(rules.size(), 2);
  const Rule& rule = rules[0];
  EXPECT_EQ(rule.origin, "t:4");
  EXPECT_EQ(std::tuple(rule.bytes.min, rule.bytes.max), std::tuple(64 << 10, 2 << 20));
  EXPECT_EQ(std::tuple(rule.ranks.min, rule.ranks.max, rule.hosts.max), std::tuple(2, 64, 4));
  EXPECT_EQ(rule.algorithm, FindAlgorithm(Collective::kAllreduce, "halving_doubling"));
  EXPECT_TRUE(rule.hierarchy == Hierarchy::kFlat && rule.fragment_bytes == 32768 && !rule.route);
  EXPECT_TRUE(rules[1].crowded == false && rules[1].route == Route::kSingleCopy);
}

TEST(TuningFile, MeansTheSameHoweverItIsSaved) {
  const std::string plain = Reading(Fixture());
  const std::string capitals = absl::AsciiStrToUpper(Fixture());
  EXPECT_EQ(Reading("\xef\xbb\xbf" + absl::StrReplaceAll(Fixture(), {{"\n", "\r\n"}})), plain);
  EXPECT_EQ(Reading(absl::StrReplaceAll(capitals, {{"FALSE", "'FALSE'"}})), plain);
  EXPECT_EQ(Reading("version = 1\n" + plain), plain);
}

TEST(TuningFile, GivesARadixToTheNetworksThatItFits) {
  const std::string start = "[[rule]]\ncollective = 'bcast'\n";
  const std::string text = "version = 1\n" + start + "level = 'cache'\nradix = 2\n" + start +
                           "level = 'Network'\nmin_members = 9\nradix = 3\n" + start +
                           "level_algorithm = 'chain'\nmax_members = 2\n";
  EXPECT_EQ(Reading("version = 1\n" + Reading(text)), Reading(text));
  const std::vector<Rule> rules = ParseRules(text, "t").value();
  const auto radix = [&](int hosts) {
    return Select(rules, Collective::kBcast, 8, {.ranks = 72, .hosts = hosts}, Ordering::kAny)
        .network.radix;
  };
  EXPECT_EQ(radix(9), 3);
  EXPECT_EQ(radix(8), 8);
}

TEST(TuningFile, ReadsWhatIsGoneAsTheNearestChoice) {
  const auto chosen = [](const std::string& choice) {
    const std::string text = "version = 1\n[[rule]]\ncollective = 'allreduce'\n" + choice;
    const std::vector<Rule> rules = ParseRules(text, "t").value();
    return Select(rules, Collective::kAllreduce, 8, {.ranks = 64}, Ordering::kAny)
        .choice.algorithm->name;
  };
  for (const std::string name :
       {"recursive_multiplying", "circulant", "direct", "wide_tree", "slices"})
    EXPECT_STREQ(chosen("algorithm = '" + name + "'"), "stages");
  EXPECT_STREQ(chosen("level_algorithm = 'slices'"), "stages");
  EXPECT_STREQ(chosen("level_algorithm = 'tree'"), "stages");
}

TEST(BuiltInRules, FollowTheCostsOfTheLink) {
  const auto plan = [](size_t bytes, const Shape& shape, const Link& link = {}) {
    return PlanNetwork(Collective::kAllreduce, bytes, shape, link, /*radix=*/0);
  };
  const Shape shape = {.ranks = 64, .hosts = 16};
  EXPECT_EQ(plan(8, shape).crossings, 1);
  EXPECT_GT(plan(8, shape, {.gap_us = 1}).crossings, 1);
  EXPECT_GT(plan(8, {.ranks = 16, .hosts = 16, .teams_per_link = 8}).crossings, 1);
  EXPECT_TRUE(plan(1 << 20, shape).splits);
  EXPECT_FALSE(plan(32 << 10, shape, {.latency_us = 100}).splits);
}

TEST(TuningFile, GivesTheLinkOfAllCalls) {
  const std::string text =
      "version = 1\n[Link]\nlatency = '2.5 µs'\ngap = '1US'\nbandwidth = '2 gib/s'\n"
      "[[rule]]\ncollective = 'barrier'\nhierarchy = 'hosts'\n";
  EXPECT_EQ(Reading("version = 1\n" + Reading(text)), Reading(text));
  const std::vector<Rule> rules = ParseRules(text, "t").value();
  EXPECT_TRUE(ShadowWarnings(rules).empty());
  const Selection selection =
      Select(rules, Collective::kAllreduce, 8, {.ranks = 64, .hosts = 16}, Ordering::kAny);
  EXPECT_EQ(selection.link, (Link{2.5, 1, (2U << 30) / 1e6}));
  EXPECT_GT(selection.network.crossings, 1);
}

TEST(LinkFit, FindsTheConstantsBehindASweep) {
  const Link truth = {.latency_us = 12, .gap_us = 2, .bytes_per_us = 3000};
  std::vector<Row> rows;
  for (const Collective collective : {Collective::kBcast, Collective::kAllreduce}) {
    for (size_t bytes = 8; bytes <= 4 << 20; bytes *= 8) {
      const Case what = {
          .collective = collective, .shape = {.ranks = 64, .hosts = 16}, .bytes = bytes};
      rows.push_back({.what = what,
                      .choice = {FindAlgorithm(collective, "stages")},
                      .tutti = {PlanNetwork(collective, bytes, what.shape, truth, 0).micros}});
    }
  }
  const Link found = FitLink(rows).value_or(Link());
  EXPECT_NEAR(found.latency_us / truth.latency_us, 1, 0.15);
  EXPECT_NEAR(found.gap_us / truth.gap_us, 1, 0.25);  // It leans to the usual share.
  EXPECT_NEAR(found.bytes_per_us / truth.bytes_per_us, 1, 0.15);
  EXPECT_FALSE(FitLink(std::span(rows).first(3)));  // No large call.
  for (Row& row : rows) row.what.shape.crowded = true;
  EXPECT_FALSE(FitLink(rows));
}

TEST(TuningFile, ErrorsNameTheLineAndWhatIsAllowed) {
  const std::string start = "version = 1\n[[rule]]\ncollective = 'bcast'\n";
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {"", "t:1: ", "version = 1"},
      {"\nversion = 2\nnew_key = 1", "t:2: ", "only version = 1"},
      {"version = 1\n[rule]\n", "t:2: ", "[[rule]]"},
      {"version = 1\n[[rule]]\nroute = 'auto'", "t:2: ", "no collective"},
      {"version = 1\n[[link]]\n", "t:2: ", "under [link]"},
      {"version = 1\n[link]\nlatency = 2", "t:3: ", "with its unit"},
      {"version = 1\n[link]\nbandwidth = '200 Gb/s'", "t:3: ", "GiB/s"},
      {"version = 1\n[link]\nbandwidth = ''", "t:3: ", "GiB/s"},
      {start, "t:2: ", "chooses nothing"},
      {start + "algoritm = 'chain'", "t:4: ", "algorithm, hierarchy"},
      {start + "algorithm = 'direct'", "t:4: ", "linear"},
      {start + "radix = 1", "t:4: ", "at least 2"},
      {start + "level = 'rank'\nradix = 4", "t:4: ", "cache, numa"},
      {start + "level_algorithm = 'ring'", "t:4: ", "tree, chain"},
      {start + "level = 'cache'\nalgorithm = 'chain'", "t:2: ", "only to level_algorithm"},
      {start + "min_size = 64k", "t:4: ", "in quotes"},
      {start + "min_size = -1", "t:4: ", "not a size"},
      {start + "fragment = 8", "t:4: ", "64 B"},
      {start + "min_ranks = 0", "t:4: ", "from 1"},
      {start + "route = ['auto']", "t:4: ", "one value"},
      {start + "ROUTE = 'auto'\nroute = 'auto'", "t:5: ", "two ways"},
      {start + "min_size = 9\nmax_size = 8", "t:2: ", "above max_size"},
      {start + "#" + std::string(1000, 'x'), "t:4: ", "1000 bytes"},
      {start + std::string(1 << 20, '\n'), "t ", "1 MiB"},
      {"version = 1\n[[rule]]\ncollective = 'gatherv'\nmin_size = 8", "t:2: ", "leave out"}};
  for (const auto& [text, place, advice] : cases) {
    const std::string error = Reading(text);
    EXPECT_TRUE(error.starts_with(place) && error.find(advice) != error.npos) << error;
  }
}

TEST(TuningFile, WarnsOnlyOfARuleThatIsShadowedCompletely) {
  const auto warnings = [](const std::string& second) {
    const std::string rule = "[[rule]]\ncollective = 'bcast'\n";
    return ShadowWarnings(ParseRules("version = 1\n" + rule +
                                         "max_size = 64\nalgorithm = 'chain'\nradix = 4\n" + rule +
                                         second,
                                     "t")
                              .value());
  };
  EXPECT_TRUE(warnings("max_size = 8\nmin_hosts = 2\nalgorithm = 'native'")
                  .at(0)
                  .starts_with("warning: the rule at t:7 is shadowed by the one at t:2"));
  EXPECT_EQ(warnings("max_size = 8\nlevel = 'cache'\nradix = 2").size(), 1);
  EXPECT_TRUE(warnings("max_size = 65\nalgorithm = 'binomial'").empty());
  EXPECT_TRUE(warnings("max_size = 8\nalgorithm = 'binomial'\nroute = 'staged'").empty());
}

}  // namespace
}  // namespace tutti::core
