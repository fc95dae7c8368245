#include "bench/tune.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "base/error.h"
#include "bench/link_fit.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/selection.h"

namespace tutti::core {
namespace {

constexpr int kMinRounds = 5;  // Fewer say too little about the spread.
constexpr double kMinGain = 0.05;

using Kind = Tuner::Kind;
// What a rule cannot tell apart.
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

// Never beyond what was measured.
template <class Number>
Range<Number> Around(const std::set<Number>& measured, Number own) {
  const auto at = measured.find(own);
  const auto next = std::next(at);
  return {at == measured.begin() ? own : static_cast<Number>(Between(*std::prev(at), own) + 1),
          next == measured.end() ? own : static_cast<Number>(Between(own, *next))};
}

// One rank sends nothing, and one host needs no network, so they say nothing about two.
Range<int> CountsAround(const std::set<int>& measured, int own) {
  if (own == 1) return {1, 1};
  const Range<int> range = Around(measured, own);
  return {*measured.begin() == 1 && *measured.upper_bound(1) == own ? 2 : range.min, range.max};
}

// It chooses nothing yet. `measured` is a map by Kind.
Rule RuleFor(const Kind& kind, const auto& measured) {
  const auto [collective, ranks, hosts, crowded] = kind;
  std::set<int> rank_counts, host_counts;
  for (const auto& [other, figures] : measured) {
    const auto [its_collective, its_ranks, its_hosts, is_crowded] = other;
    if (its_collective != collective || is_crowded != crowded) continue;
    rank_counts.insert(its_ranks);
    host_counts.insert(its_hosts);
  }
  return {.collective = collective,
          .ranks = CountsAround(rank_counts, ranks),
          .hosts = CountsAround(host_counts, hosts),
          .crowded = crowded,
          .origin = "Time saved:"};
}

bool ChooseAlike(const Winner& one, const Winner& other) {
  return one.native == other.native && (one.native || PartsOf(*one.row) == PartsOf(*other.row));
}

void AddRules(const Rule& blank, const Contests& contests, std::vector<Rule>& rules) {
  std::set<size_t> measured;
  for (const auto& [bytes, contest] : contests) measured.insert(bytes);
  std::optional<Winner> previous;
  for (auto at = contests.begin(); at != contests.end(); ++at) {
    const std::optional<Winner> winner = Judge(at->second);
    const std::optional<Winner> neighbour = std::exchange(previous, winner);
    if (!winner) continue;
    const Range<size_t> sizes = Around(measured, at->first);
    if (neighbour && ChooseAlike(*neighbour, *winner)) {
      rules.back().bytes.max = sizes.max;
      rules.back().origin += ",";
    } else {
      Rule& rule = rules.emplace_back(blank);
      if (IsSelectedBySize(rule.collective)) rule.bytes = sizes;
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
  if (!FitLink(results.rows) && std::ranges::all_of(results.rows, [](const Row& row) {
        return row.is_default() && !row.mpi;
      })) {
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

// The time that the native MPI has saved for certain, if `own` is what Tutti lost inside a kind of
// call. A wait may have moved there from anywhere, so the run must have got longer by more than all
// other losses explain.
double CertainLoss(const Profile& comparison, double own, double all_losses) {
  const std::optional<Gain> run = GainOf(comparison.stretches);
  return run ? std::min(own, -run->seconds - run->noise - (all_losses - own)) : 0;
}

}  // namespace

absl::Status Tuner::Add(const Results& sweep) {
  if (absl::Status status = CheckFitness(sweep); !status.ok()) return status;
  sources_.push_back("the sweep of " + sweep.date + " on " + sweep.machine.processor);
  rows_.insert(rows_.end(), sweep.rows.begin(), sweep.rows.end());
  return absl::OkStatus();
}

absl::Status Tuner::Add(const Profile& comparison) {
  if (!comparison.compares)
    return Error(Fault::kArgument,
                 "this profile compares nothing; repeat the run with --compare, or give it to "
                 "`tutti bench --like`");
  sources_.push_back("a comparison for " + comparison.program);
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
  double all_losses = 0;
  for (const auto& [calls, total] : totals) all_losses += std::max(-total.first.seconds, 0.0);
  for (const auto& [calls, total] : totals) {
    const auto& [kind, max_bytes] = calls;
    const auto& [gain, seconds] = total;
    Finding& finding = findings_[kind][max_bytes];
    if (std::abs(gain.seconds) <= std::max(gain.noise, kMinGain * seconds)) continue;
    (gain.seconds > 0 ? finding.seems_won : finding.seems_lost) = true;
    const bool alone = std::get<1>(kind) == 1;  // Then it waits for nobody.
    const double loss = alone ? -gain.seconds : CertainLoss(comparison, -gain.seconds, all_losses);
    finding.native_gain = std::max(finding.native_gain, loss / seconds);
  }
  return absl::OkStatus();
}

std::vector<Rule> Tuner::Rules() const {
  std::vector<Rule> rules;
  if (const std::optional<Link> link = FitLink(rows_))
    rules.push_back({.link = link, .origin = "Fitted to the times between hosts."});
  for (const auto& [kind, sizes] : findings_) {
    for (const auto& [max_bytes, finding] : sizes) {
      if (finding.native_gain <= 0 || finding.seems_won) continue;
      Rule& rule = rules.emplace_back(RuleFor(kind, findings_));
      if (IsSelectedBySize(rule.collective))
        rule.bytes = {max_bytes == 0 ? 0 : max_bytes / 2 + 1, max_bytes};
      rule.native = true;
      absl::StrAppendFormat(&rule.origin, " %.0f%%", 100 * finding.native_gain);
    }
  }
  const std::map<Kind, Contests> kinds = Arrange(rows_);
  for (const auto& [kind, contests] : kinds) AddRules(RuleFor(kind, kinds), contests, rules);
  return rules;
}

int Tuner::doubted() const {
  int count = 0;
  for (const auto& [kind, sizes] : findings_) {
    for (const auto& [max_bytes, finding] : sizes)
      count += finding.seems_lost && finding.native_gain <= 0;
  }
  return count;
}

std::string Tuner::Format(std::span<const Rule> rules) const {
  std::string text;
  for (const std::string& source : std::set(sources_.begin(), sources_.end()))
    text += Comment("From " + source);
  absl::StrAppendFormat(&text, "version = %d\n", kTuningVersion);
  for (const Rule& rule : rules) text += "\n" + Comment(rule.origin) + FormatRule(rule);
  return text;
}

}  // namespace tutti::core
