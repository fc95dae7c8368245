#include "bench/plan.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bench/results.h"

namespace tutti::core {
namespace {

constexpr char kEach[] = "each";
constexpr size_t kMaxSize = size_t{1} << 30;

template <class Value>
using Values = absl::StatusOr<std::vector<Value>>;

absl::Status OrEach(const absl::Status& refusal) {
  return Error(Fault::kArgument, absl::StrCat(MessageOf(refusal), ", ", kEach));
}

template <class Enum>
Values<Enum> Names(const std::string& word) {
  if (Normalized(word) == kEach) return ValuesOf<Enum>();
  const absl::StatusOr<Enum> value = ParseName<Enum>(word);
  if (!value.ok()) return OrEach(value.status());
  return std::vector{*value};
}

// One value, or for "A..B": A, 2A, 4A and so on while below B, and B.
template <auto kParse, class Number = typename decltype(kParse(""))::value_type>
Values<Number> Progression(const std::string& word) {
  const size_t dots = word.find("..");
  const absl::StatusOr<Number> first = kParse(word.substr(0, dots));
  const absl::StatusOr<Number> last = dots == word.npos ? first : kParse(word.substr(dots + 2));
  if (!first.ok()) return first.status();
  if (!last.ok()) return last.status();
  if (*first > *last) return Error(Fault::kArgument, word + " must name the smaller end first");
  std::vector<Number> series;
  for (Number n = *first; n<*last; n = n> * last / 2 ? *last : 2 * n) series.push_back(n);
  series.push_back(*last);
  return series;
}

absl::StatusOr<size_t> ParseMessageSize(const std::string& text) {
  absl::StatusOr<size_t> bytes = ParseSize(text);
  if (!bytes.ok() || (*bytes != 0 && *bytes % sizeof(Item) == 0 && *bytes <= kMaxSize)) {
    return bytes;
  }
  return Error(Fault::kArgument,
               absl::StrCat(text, " is not a multiple of ", sizeof(Item), " from ",
                            FormatSize(sizeof(Item)), " to ", FormatSize(kMaxSize)));
}

Values<const Algorithm*> AlgorithmsNamed(const std::string& word,
                                         std::span<const Collective> collectives) {
  std::vector<const Algorithm*> found;
  std::vector<std::string> names;
  for (const Algorithm& algorithm : Algorithms()) {
    if (std::ranges::count(collectives, algorithm.collective) == 0) continue;
    const Algorithm* named = FindAlgorithm(algorithm.collective, Normalized(word));
    if (Normalized(word) == kEach || (named != nullptr && &Current(*named) == &algorithm))
      found.push_back(&algorithm);
    if (std::ranges::count(names, algorithm.name) == 0) names.emplace_back(algorithm.name);
  }
  if (found.empty()) return OrEach(NotOneOf(word, names));
  return found;
}

Values<Scope> LevelsNamed(const std::string& word) {
  if (Normalized(word) == kEach) return std::vector(kLevelScopes.begin(), kLevelScopes.end());
  const absl::StatusOr<Scope> scope = ParseLevel(word);
  if (!scope.ok()) return OrEach(scope.status());
  return std::vector{*scope};
}

template <class Value, class Expand>
absl::Status Collect(const char* option, const std::vector<std::string>& words, Expand expand,
                     std::vector<Value>& into) {
  for (const std::string& word : words) {
    const Values<Value> values = expand(word);
    if (!values.ok()) {
      return Error(Fault::kArgument, absl::StrCat(option, ": ", MessageOf(values.status())));
    }
    for (const Value value : *values) {
      if (std::ranges::count(into, value) == 0) into.push_back(value);
    }
  }
  return absl::OkStatus();
}

std::vector<size_t> SizesOf(const Plan& plan, Collective collective, CallForm form, int ranks) {
  if (plan.only.empty())
    return collective == Collective::kBarrier ? std::vector<size_t>{0} : plan.sizes;
  std::vector<size_t> sizes;
  for (const Plan::Call& call : plan.only) {
    if (call.collective == collective && call.form == form &&
        (call.ranks == 0 || call.ranks == ranks))
      sizes.push_back(call.bytes);
  }
  return sizes;
}

// The ranks under `node`, taken from its children in turn.
std::vector<int> DealOut(const Tree& tree, const Tree::Node& node) {
  if (node.child_count == 0) return {tree.order()[node.first]};
  std::vector<std::vector<int>> hands;
  for (const Tree::Node& child : tree.nodes().subspan(node.first_child, node.child_count)) {
    hands.push_back(DealOut(tree, child));
  }
  std::vector<int> ranks;
  for (size_t turn = 0; std::ssize(ranks) < node.count; ++turn) {
    for (const std::vector<int>& hand : hands) {
      if (turn < hand.size()) ranks.push_back(hand[turn]);
    }
  }
  return ranks;
}

// Replaces each rule by one for every value, if there are any.
template <class Value, class Part, class Name>
void Multiply(std::vector<Rule>& rules, Part part, const std::vector<Value>& values, Name name) {
  if (values.empty()) return;
  std::vector<Rule> product;
  for (const Rule& rule : rules) {
    for (const Value value : values) {
      Rule& variant = product.emplace_back(rule);
      std::invoke(part, variant) = value;
      absl::StrAppend(&variant.origin, rule.origin.empty() ? "" : " ", name(value));
    }
  }
  rules = std::move(product);
}

}  // namespace

absl::StatusOr<Plan> ParsePlan(const PlanWords& words) {
  Plan plan;
  const auto algorithms = [&](const std::string& word) {
    return AlgorithmsNamed(word, plan.collectives);
  };
  for (const absl::Status& status : {
           Collect("--collective", words.collectives, Names<Collective>, plan.collectives),
           Collect("--form", words.forms, Names<CallForm>, plan.forms),
           Collect("--size", words.sizes, Progression<ParseMessageSize>, plan.sizes),
           Collect("--data", words.data, Names<Data>, plan.data),
           Collect("--memory", words.memories, Names<Memory>, plan.memories),
           Collect("--ranks", words.rank_counts, Progression<ParseCount>, plan.rank_counts),
           Collect("--placement", words.placements, Names<Placement>, plan.placements),
           Collect("--algorithm", words.algorithms, algorithms, plan.algorithms),
           Collect("--hierarchy", words.hierarchies, Names<Hierarchy>, plan.hierarchies),
           Collect("--route", words.routes, Names<Route>, plan.routes),
           Collect("--fragment", words.fragment_sizes, Progression<ParseFragmentSize>,
                   plan.fragment_sizes),
           Collect("--level", words.levels, LevelsNamed, plan.levels),
           Collect("--level-algorithm", words.level_algorithms, Names<LevelAlgorithm>,
                   plan.level_algorithms),
           Collect("--radix", words.radices, Progression<ParseRadix>, plan.radices),
       }) {
    if (!status.ok()) return status;
  }
  if (!plan.levels.empty() && plan.level_algorithms.empty() && plan.radices.empty()) {
    return Error(Fault::kArgument, "--level goes with --level-algorithm or --radix");
  }
  std::ranges::sort(plan.sizes);
  std::ranges::sort(plan.rank_counts);
  return plan;
}

absl::StatusOr<Plan> PlanLike(const Profile& profile, PlanWords words) {
  const PlanWords usual;
  if (words.collectives != usual.collectives || words.forms != usual.forms ||
      words.sizes != usual.sizes) {
    return Error(Fault::kArgument, "--like takes the place of --collective, --form and --size");
  }
  std::map<CallKind, std::pair<double, uint64_t>> totals;  // Of bytes and of calls.
  const auto add = [&](const CallKind& kind, double bytes, uint64_t calls) {
    if (kind.ranks == 1 || calls == 0) return;
    totals[kind].first += bytes;
    totals[kind].second += calls;
  };
  for (const auto& [key, tally] : profile.rows) add(key.kind, tally.bytes, tally.calls);
  for (const auto& [kind, tally] : profile.comparison)
    add(kind, tally.bytes, tally.tutti.calls + tally.native.calls);
  if (totals.empty())
    return Error(Fault::kArgument, "--like: the profile has no call between two or more ranks");

  const bool keeps_ranks = words.rank_counts.empty();
  words.collectives.clear();
  words.forms.clear();
  std::set<Plan::Call> calls;
  for (const auto& [kind, total] : totals) {
    const double mean =
        std::clamp<double>(total.first / static_cast<double>(total.second), 1, kMaxSize);
    const auto items = static_cast<size_t>(std::ceil(mean / sizeof(Item)));
    calls.insert({kind.collective, kind.form,
                  kind.collective == Collective::kBarrier ? 0 : items * sizeof(Item),
                  keeps_ranks ? kind.ranks : 0});
    words.collectives.emplace_back(NameOf(kind.collective));
    words.forms.emplace_back(NameOf(kind.form));
    if (keeps_ranks) words.rank_counts.push_back(std::to_string(kind.ranks));
  }
  absl::StatusOr<Plan> plan = ParsePlan(words);
  if (plan.ok()) plan->only = std::move(calls);
  return plan;
}

std::vector<int> PickRanks(const Tree& tree, int count, Placement placement) {
  std::vector<int> ranks = placement == Placement::kSpread
                               ? DealOut(tree, tree.nodes().front())
                               : std::vector<int>(tree.order().begin(), tree.order().end());
  ranks.resize(count);
  std::ranges::sort(ranks);
  return ranks;
}

std::vector<Case> CasesOf(const Plan& plan, const Shape& shape, Placement placement) {
  std::vector<Case> cases;
  for (const Collective collective : plan.collectives) {
    const bool has_buffers = collective != Collective::kBarrier;
    for (const CallForm form : plan.forms) {
      for (const Memory memory : has_buffers ? plan.memories : std::vector{Memory::kPrivate}) {
        for (const Data data : has_buffers ? plan.data : std::vector{Data::kWarm}) {
          for (const size_t bytes : SizesOf(plan, collective, form, shape.ranks)) {
            cases.push_back({collective, form, data, memory, placement, shape, bytes});
          }
        }
      }
    }
  }
  return cases;
}

std::vector<Rule> VariantsOf(const Plan& plan, Collective collective) {
  std::vector<const Algorithm*> algorithms = plan.algorithms;
  std::erase_if(algorithms, [&](const Algorithm* a) { return a->collective != collective; });
  Rule unforced;
  unforced.collective = collective;
  std::vector<Rule> rules(1, unforced);
  Multiply(rules, &Rule::algorithm, algorithms, [](const Algorithm* a) { return a->name; });
  Multiply(rules, &Rule::hierarchy, plan.hierarchies, [](Hierarchy h) { return NameOf(h); });
  Multiply(rules, &Rule::route, plan.routes, [](Route r) { return NameOf(r); });
  Multiply(rules, &Rule::fragment_bytes, plan.fragment_sizes, FormatSize);
  if (!plan.level_algorithms.empty() || !plan.radices.empty()) {
    Multiply(
        rules, [](Rule& r) -> auto& { return r.level.scope; }, plan.levels,
        [](Scope scope) { return absl::StrCat("in ", NameOf(scope)); });
  }
  Multiply(
      rules, [](Rule& r) -> auto& { return r.level.algorithm; }, plan.level_algorithms,
      [](LevelAlgorithm a) { return absl::StrCat("by ", NameOf(a)); });
  Multiply(
      rules, [](Rule& r) -> auto& { return r.level.radix; }, plan.radices,
      [](int radix) { return absl::StrCat("radix ", radix); });
  if (rules.front().origin.empty()) rules.clear();
  unforced.origin = kDefaultVariant;
  rules.insert(rules.begin(), unforced);
  return rules;
}

}  // namespace tutti::core
