#include "bench/tune.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "base/error.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/selection.h"

namespace tutti::core {
namespace {

constexpr int kMinRounds = 5;  // Fewer say too little about the spread.
constexpr double kMinGain = 0.05;

// A rule can tell calls apart by their kind and their size, but not by their scene.
using Kind = std::tuple<Collective, int, int, bool>;
using Scene = std::tuple<CallForm, Data, Memory, Placement, size_t>;
using Scenes = std::map<Scene, const Row*>;
using Contest = std::map<std::string, Scenes>;  // By variant.
using Contests = std::map<size_t, Contest>;     // By size.

struct Winner {
  const Row* row;
  double gain;  // As a share of the default's time; for the MPI, of Tutti's best.
  bool native = false;
};

auto PartsOf(const Row& row) {
  const Choice& choice = row.choice;
  return std::tuple(choice.algorithm, choice.hierarchy, choice.route, choice.fragment_bytes,
                    row.level);
}

std::map<Kind, Contests> Arrange(std::span<const Row> rows) {
  std::map<Kind, Contests> kinds;
  for (const Row& row : rows) {
    const Case& c = row.what;
    Contests& contests = kinds[{c.collective, c.shape.ranks, c.shape.hosts, c.shape.crowded}];
    Contest& contest = contests[IsSelectedBySize(c.collective) ? c.bytes : 0];
    contest[row.variant][{c.form, c.data, c.memory, c.placement, c.bytes}] = &row;
  }
  return kinds;
}

// The mean over the scenes, if it stands clear of the noise.
std::optional<double> ClearGain(const Scenes& variant, const Scenes& standard,
                                bool of_mpi = false) {
  double gains = 0;
  double noises = 0;
  for (const auto& [scene, row] : standard) {
    if (!variant.contains(scene) || (of_mpi && !row->mpi)) return std::nullopt;
    const Timing& before = row->tutti;
    const Timing& after = of_mpi ? *row->mpi : variant.at(scene)->tutti;
    const double gain = 1 - after.median_us / before.median_us;
    const double noise =
        std::max((before.spread_us + after.spread_us) / before.median_us, kMinGain);
    if (!after.correct || gain < -noise) return std::nullopt;
    gains += gain;
    noises += noise;
  }
  if (gains <= noises) return std::nullopt;
  return gains / static_cast<double>(standard.size());
}

std::optional<Winner> Judge(const Contest& contest) {
  const auto standard = contest.find(kDefaultVariant);
  if (standard == contest.end()) return std::nullopt;
  std::optional<Winner> best;
  for (const auto& [name, scenes] : contest) {
    const std::optional<double> gain = ClearGain(scenes, standard->second);
    if (gain && (!best || *gain > best->gain)) best = {scenes.begin()->second, *gain};
  }
  const Scenes& fastest = best ? contest.at(best->row->variant) : standard->second;
  if (const std::optional<double> gain = ClearGain(fastest, fastest, /*of_mpi=*/true))
    return Winner{fastest.begin()->second, *gain, true};
  return best;
}

// The geometric mean, which is where a rule for the smaller size ends.
size_t Between(size_t smaller, size_t larger) {
  const double mean = std::sqrt(static_cast<double>(smaller) * static_cast<double>(larger));
  return std::clamp(static_cast<size_t>(mean), smaller, larger - 1);
}

// Never beyond the sizes that were measured.
Range<size_t> SizesAround(const Contests& contests, Contests::const_iterator at) {
  const size_t bytes = at->first;
  const auto next = std::next(at);
  return {at == contests.begin() ? bytes : Between(std::prev(at)->first, bytes) + 1,
          next == contests.end() ? bytes : Between(bytes, next->first)};
}

// It chooses nothing yet.
Rule RuleFor(const Kind& kind, const Range<size_t>& sizes) {
  const auto [collective, ranks, hosts, crowded] = kind;
  Rule rule = {.collective = collective,
               .ranks = {ranks, ranks},
               .hosts = {hosts, hosts},
               .crowded = crowded,
               .origin = "Time saved:"};
  if (IsSelectedBySize(collective)) rule.bytes = sizes;
  return rule;
}

bool ChooseAlike(const Winner& one, const Winner& other) {
  return one.native == other.native && (one.native || PartsOf(*one.row) == PartsOf(*other.row));
}

void AddRules(const Kind& kind, const Contests& contests, std::vector<Rule>& rules) {
  std::optional<Winner> previous;
  for (auto at = contests.begin(); at != contests.end(); ++at) {
    const std::optional<Winner> winner = Judge(at->second);
    const std::optional<Winner> neighbour = std::exchange(previous, winner);
    if (!winner) continue;
    const Range<size_t> sizes = SizesAround(contests, at);
    if (neighbour && ChooseAlike(*neighbour, *winner)) {
      rules.back().bytes.max = sizes.max;
      rules.back().origin += ",";
    } else {
      Rule& rule = rules.emplace_back(RuleFor(kind, sizes));
      rule.native = winner->native;
      if (!rule.native)
        std::tie(rule.algorithm, rule.hierarchy, rule.route, rule.fragment_bytes, rule.level) =
            PartsOf(*winner->row);
    }
    absl::StrAppendFormat(&rules.back().origin, " %.0f%%%s", 100 * winner->gain,
                          at->first == 0 ? "" : " at " + FormatSize(at->first));
  }
}

absl::Status CheckFitness(const Results& results) {
  const auto refuse = [](const std::string& why) { return Error(Fault::kArgument, why); };
  if (std::ranges::all_of(results.rows,
                          [](const Row& row) { return row.is_default() && !row.mpi; })) {
    return refuse("the sweep compares no choices; repeat it with, say, --algorithm each or --mpi");
  }
  if (results.rounds < kMinRounds) {
    return refuse(absl::StrFormat(
        "the sweep cannot tell gain from noise; repeat it with --rounds %d or more", kMinRounds));
  }
  for (const std::string& setting : results.machine.settings) {
    if (!setting.starts_with("TUTTI_TUNING=")) continue;
    return refuse("the sweep's default was already tuned; repeat it without TUTTI_TUNING");
  }
  return absl::OkStatus();
}

std::string Comment(const std::string& text) {
  constexpr size_t kMaxBytes = 200;
  return "# " + absl::CHexEscape(text.substr(0, kMaxBytes)) + "\n";
}

std::string FormatRules(const std::string& source, std::span<const Rule> rules) {
  std::string text = Comment("From " + source);
  absl::StrAppendFormat(&text, "version = %d\n", kTuningVersion);
  for (const Rule& rule : rules) text += "\n" + Comment(rule.origin) + FormatRule(rule);
  return text;
}

}  // namespace

absl::StatusOr<std::vector<Rule>> DeriveRules(const Results& results) {
  if (absl::Status status = CheckFitness(results); !status.ok()) return status;
  std::vector<Rule> rules;
  for (const auto& [kind, contests] : Arrange(results.rows)) AddRules(kind, contests, rules);
  return rules;
}

absl::StatusOr<std::vector<Rule>> DeriveRules(const Profile& comparison) {
  if (!comparison.compares)
    return Error(Fault::kArgument,
                 "this profile compares nothing; repeat the run with --compare, or give it to "
                 "`tutti bench --like`");
  // A rule covers all forms of a call, so their gains and their times under Tutti are added up.
  std::map<std::pair<Kind, size_t>, std::pair<Gain, double>> totals;
  for (const auto& [kind, tally] : comparison.comparison) {
    const std::optional<Gain> gain = GainOf(tally);
    if (!gain) continue;
    auto& [total, seconds] =
        totals[{{kind.collective, kind.ranks, kind.hosts, kind.crowded}, kind.max_bytes}];
    total.Add(*gain);
    seconds += static_cast<double>(tally.tutti.calls + tally.native.calls) *
               tally.tutti.mean_seconds / tally.measured;
  }
  std::vector<Rule> rules;
  for (const auto& [calls, total] : totals) {
    const auto& [kind, max_bytes] = calls;
    const auto& [gain, seconds] = total;
    if (-gain.seconds <= std::max(gain.noise, kMinGain * seconds)) continue;
    Rule& rule =
        rules.emplace_back(RuleFor(kind, {max_bytes == 0 ? 0 : max_bytes / 2 + 1, max_bytes}));
    rule.native = true;
    absl::StrAppendFormat(&rule.origin, " %.0f%%", -100 * gain.seconds / seconds);
  }
  return rules;
}

std::string FormatTuningFile(const Results& results, std::span<const Rule> rules) {
  return FormatRules("the sweep of " + results.date + " on " + results.machine.processor, rules);
}

std::string FormatTuningFile(const Profile& comparison, std::span<const Rule> rules) {
  return FormatRules("a comparison for " + comparison.program, rules);
}

}  // namespace tutti::core
