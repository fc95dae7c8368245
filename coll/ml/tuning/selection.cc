#include "coll/ml/tuning/selection.h"

#include <array>
#include <bit>

#include "coll/ml/tuning/default_rules.h"

namespace tutti::core {
namespace {

// Among crowded ranks messages also compete for the cores. With a root, any plan has as many.
constexpr double kCrowdedGapMicros = 0.25;

bool FitsShape(const Rule& rule, const Shape& shape) {
  return rule.ranks.Contains(shape.ranks) && rule.hosts.Contains(shape.hosts) &&
         rule.ranks_per_host.Contains(shape.ranks_per_host()) &&
         rule.crowded.value_or(shape.crowded) == shape.crowded;
}

const Algorithm* AlgorithmOf(const Rule& rule) {
  if (rule.algorithm != nullptr) return &Current(*rule.algorithm);
  return rule.level.algorithm ? FindAlgorithm(rule.collective, "stages") : nullptr;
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
  Selection selection = {.shape = seen, .ordering = ordering};
  selection.class_bytes = std::bit_floor(bytes);
  selection.holds_for = {selection.class_bytes, bytes == 0 ? 0 : 2 * selection.class_bytes - 1};
  Rule parts;
  const auto apply = [&](const Rule& rule) {
    if (rule.native && parts.algorithm == nullptr) Fill(selection.native, &rule);
    bool used = Fill(parts.algorithm, AlgorithmOf(rule));
    used |= Fill(parts.hierarchy, rule.hierarchy);
    used |= Fill(parts.route, rule.route);
    used |= Fill(parts.fragment_bytes, rule.fragment_bytes);
    if (rule.level.radix) selection.radix_rules.push_back(&rule);
    if (used) selection.reasons.push_back(&rule);
  };
  for (const Rule& rule : reproducible ? std::span<const Rule>() : tuning) {
    if (rule.link) selection.link = *rule.link;
    if (rule.link || rule.collective != collective || !FitsShape(rule, seen)) continue;
    Narrow(selection.holds_for, bytes, rule.bytes);
    if (rule.bytes.Contains(bytes)) apply(rule);
  }
  if (seen.crowded && !IsRooted(collective))
    selection.link.gap_us = std::max(selection.link.gap_us, kCrowdedGapMicros);
  selection.built_in = std::make_shared<const Rule>(
      BuiltInRule(collective, selection.class_bytes, seen, ordering, selection.link));
  // What it chooses beside its algorithm suits only that algorithm.
  if (parts.algorithm == nullptr || parts.algorithm == selection.built_in->algorithm)
    apply(*selection.built_in);
  selection.tuned_fragment_bytes = parts.fragment_bytes;
  selection.choice = {parts.algorithm, parts.hierarchy.value_or(Hierarchy::kAll),
                      parts.route.value_or(Route::kAuto),
                      parts.fragment_bytes.value_or(kDefaultFragmentBytes)};
  selection.PlanStages();
  return selection;
}

void Selection::PlanStages() {
  if (!choice.algorithm->in_stages) return;
  Shape seen = shape;
  if (choice.hierarchy == Hierarchy::kFlat)
    seen = {.ranks = shape.ranks,
            .hosts = shape.ranks,
            .teams_per_link = shape.teams_per_link * shape.ranks_per_host()};
  const auto rule = std::ranges::find_if(
      radix_rules, [&](const Rule* one) { return one->level.Fits(Scope::kNetwork, seen.hosts); });
  radix_rule = rule != radix_rules.end() ? *rule : nullptr;
  // These two keep one plan for all sizes.
  network = PlanNetwork(
      choice.algorithm->collective, ordering >= Ordering::kInPairs ? 0 : class_bytes, seen, link,
      radix_rule != nullptr ? radix_rule->level.radix.value_or(0) : 0, ordering != Ordering::kAny);
  choice.fragment_bytes = tuned_fragment_bytes.value_or(network.piece_bytes);
}

void Selection::Coarsen() {
  choice.hierarchy = choice.hierarchy == Hierarchy::kAll ? Hierarchy::kHosts : Hierarchy::kFlat;
  PlanStages();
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
