#include "coll/ml/tuning/selection.h"

#include <array>
#include <utility>

#include "coll/ml/tuning/default_rules.h"

namespace tutti::core {
namespace {

bool FitsShape(const Rule& rule, const Shape& shape) {
  return rule.ranks.Contains(shape.ranks) && rule.hosts.Contains(shape.hosts) &&
         rule.ranks_per_host.Contains(shape.ranks_per_host()) &&
         rule.crowded.value_or(shape.crowded) == shape.crowded;
}

bool Keeps(const Rule& rule, Ordering ordering) {
  if (ordering == Ordering::kAny) return true;
  if (rule.level.algorithm == LevelAlgorithm::kSlices) return false;
  if (rule.algorithm == nullptr) return true;
  return rule.algorithm->keeps_rank_order &&
         !(rule.algorithm->by_slices && ordering == Ordering::kReproducible);
}

// Narrows `range` around `bytes` until it lies wholly inside or outside `rule`.
void Narrow(Range<size_t>& range, size_t bytes, const Range<size_t>& rule) {
  if (bytes < rule.min) {
    range.max = std::min(range.max, rule.min - 1);
  } else if (bytes > rule.max) {
    range.min = std::max(range.min, rule.max + 1);
  } else {
    range = {std::max(range.min, rule.min), std::min(range.max, rule.max)};
  }
}

template <class Part>
bool Fill(Part& part, const Part& offered) {
  if (part || !offered) return false;
  part = offered;
  return true;
}

}  // namespace

Selection Select(std::span<const Rule> tuning, Collective collective, size_t bytes,
                 const Shape& shape, Ordering ordering) {
  // The bits of a result depend on algorithm, hierarchy and fragments. To be reproducible, those
  // may follow only from the size and the number of ranks.
  const bool reproducible = ordering == Ordering::kReproducible;
  const Shape seen = reproducible ? Shape{.ranks = shape.ranks} : shape;
  Selection selection;
  Rule parts;
  bool has_built_in_parts = false;
  if (reproducible) {
    tuning = {};
    parts.hierarchy = Hierarchy::kFlat;
  }
  for (const std::span<const Rule> rules : {tuning, DefaultRules()}) {
    for (const Rule& rule : rules) {
      if (rule.collective != collective || !FitsShape(rule, seen)) continue;
      if (!Keeps(rule, ordering)) continue;
      Narrow(selection.holds_for, bytes, rule.bytes);
      if (!rule.bytes.Contains(bytes)) continue;
      // What a built-in rule chooses beside its algorithm suits only that algorithm, and the first
      // such rule has the last word.
      if (rule.algorithm != nullptr && rules.data() == DefaultRules().data()) {
        const bool is_overruled = parts.algorithm != nullptr && rule.algorithm != parts.algorithm;
        if (is_overruled || std::exchange(has_built_in_parts, true)) continue;
      }
      if (rule.native && parts.algorithm == nullptr) Fill(selection.native, &rule);
      bool used = Fill(parts.algorithm, rule.algorithm);
      used |= Fill(parts.hierarchy, rule.hierarchy);
      used |= Fill(parts.route, rule.route);
      used |= Fill(parts.fragment_bytes, rule.fragment_bytes);
      if (rule.level.chooses()) selection.level_rules.push_back(&rule);
      if (used) selection.reasons.push_back(&rule);
    }
  }
  selection.choice = {parts.algorithm, parts.hierarchy.value_or(Hierarchy::kAll),
                      parts.route.value_or(Route::kAuto),
                      parts.fragment_bytes.value_or(kDefaultFragmentBytes)};
  return selection;
}

LevelChoice Selection::ForLevel(Scope scope, int members, std::vector<const Rule*>* why) const {
  LevelRule parts;
  for (const Rule* rule : level_rules) {
    if (!rule->level.Fits(scope, members)) continue;
    bool used = Fill(parts.algorithm, rule->level.algorithm);
    used |= Fill(parts.radix, rule->level.radix);
    if (used && why != nullptr) why->push_back(rule);
  }
  const auto usual = choice.algorithm->by_slices ? LevelAlgorithm::kSlices : LevelAlgorithm::kTree;
  return {parts.algorithm.value_or(usual), parts.radix.value_or(kDefaultRadix)};
}

bool IsOpenTo(Collective collective, LevelAlgorithm algorithm) {
  const bool reduces_whole =
      collective == Collective::kReduce || collective == Collective::kAllreduce;
  if (collective == Collective::kBcast || collective == Collective::kScan ||
      collective == Collective::kExscan)
    return algorithm != LevelAlgorithm::kSlices;
  return reduces_whole && algorithm != LevelAlgorithm::kChain;
}

const char* NameOf(LevelAlgorithm algorithm) {
  constexpr std::array kNames = {"tree", "chain", "slices"};
  return kNames.at(static_cast<size_t>(algorithm));
}

const char* NameOf(Route route) {
  constexpr std::array kNames = {"auto", "staged", "single_copy"};
  return kNames.at(static_cast<size_t>(route));
}

}  // namespace tutti::core
