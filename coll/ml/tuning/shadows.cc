#include "coll/ml/tuning/shadows.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace tutti::core {
namespace {

// No count is below `least`, so a range from there is open.
template <class T>
bool Covers(const Range<T>& outer, const Range<T>& inner, T least) {
  return outer.min <= std::max(inner.min, least) && inner.max <= outer.max;
}

bool FitsAllCallsOf(const Rule& earlier, const Rule& later) {
  return !earlier.link && earlier.collective == later.collective &&
         Covers(earlier.bytes, later.bytes, size_t{0}) && Covers(earlier.ranks, later.ranks, 1) &&
         Covers(earlier.hosts, later.hosts, 1) &&
         Covers(earlier.ranks_per_host, later.ranks_per_host, 1) &&
         (!earlier.crowded || earlier.crowded == later.crowded);
}

bool GivesAllPartsOf(const Rule& earlier, const Rule& later) {
  const auto names_algorithm = [](const Rule& rule) {
    return rule.algorithm != nullptr || rule.native;
  };
  const LevelRule& first = earlier.level;
  const LevelRule& second = later.level;
  if (second.chooses() &&
      ((first.scope && first.scope != second.scope) || !Covers(first.members, second.members, 2)))
    return false;
  return (names_algorithm(earlier) || !names_algorithm(later)) &&
         (earlier.hierarchy || !later.hierarchy) && (earlier.route || !later.route) &&
         (earlier.fragment_bytes || !later.fragment_bytes) &&
         (first.algorithm || !second.algorithm) && (first.radix || !second.radix);
}

}  // namespace

std::vector<std::string> ShadowWarnings(std::span<const Rule> rules) {
  std::vector<std::string> warnings;
  for (const Rule& later : rules) {
    const Rule* earlier = std::find_if(rules.data(), &later, [&](const Rule& rule) {
      return FitsAllCallsOf(rule, later) && GivesAllPartsOf(rule, later);
    });
    if (earlier == &later) continue;
    warnings.push_back(absl::StrCat("warning: the rule at ", later.origin,
                                    " is shadowed by the one at ", earlier->origin,
                                    "; the first rule that fits wins, so move it up"));
  }
  return warnings;
}

}  // namespace tutti::core
