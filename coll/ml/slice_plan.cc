#include "coll/ml/slice_plan.h"

#include <algorithm>
#include <cstdint>
#include <span>

namespace tutti::core {
namespace {

// Some adjacent positions, and those among them that hold the slices, in the slices' order.
struct Holders {
  Interval positions;
  std::vector<int> owners;
};

// Interleaves the owners by the middle of their shares, so that each new share lies near the old.
std::vector<int> Interleave(std::span<const Holders> parts) {
  struct Owner {
    int64_t middle;  // In units of half a share.
    int64_t shares;
    int position;
  };
  std::vector<Owner> all;
  for (const Holders& part : parts) {
    for (int64_t i = 0; i < std::ssize(part.owners); ++i) {
      all.push_back({2 * i + 1, std::ssize(part.owners), part.owners[i]});
    }
  }
  std::ranges::stable_sort(all, [](const Owner& a, const Owner& b) {
    return a.middle * b.shares < b.middle * a.shares;
  });
  std::vector<int> owners(all.size());
  std::ranges::transform(all, owners.begin(), &Owner::position);
  return owners;
}

// How many parts to make of `members`, so that all stages have about the same width.
size_t PartsFor(size_t members, size_t radix) {
  const auto stages = [members](size_t width) {
    int count = 0;
    for (size_t reach = 1; reach < members; reach *= width) ++count;
    return count;
  };
  size_t parts = std::min(radix, members);
  while (parts > 2 && stages(parts - 1) == stages(radix)) --parts;
  return parts;
}

class SlicePlanner {
 public:
  SlicePlanner(const Tree& tree, int position, const GroupChoices& choices)
      : tree_(tree), position_(position), choices_(choices) {}

  SlicePlan Plan() && {
    plan_.owners = Visit(tree_.nodes().front()).owners;
    return std::move(plan_);
  }

 private:
  Holders Visit(const Tree::Node& node) {
    if (node.child_count == 0) return {{node.first, node.first + 1}, {node.first}};
    return Join(tree_.nodes().subspan(node.first_child, node.child_count), node.scope,
                choices_.at({node.scope, node.child_count}));
  }

  Holders Join(std::span<const Tree::Node> members, Scope scope, const LevelChoice& choice) {
    if (members.size() == 1) return Visit(members.front());
    const size_t count = PartsFor(members.size(), choice.radix);
    std::vector<Holders> parts;
    for (size_t i = 0; i < count; ++i) {
      const size_t first = i * members.size() / count;
      const size_t end = (i + 1) * members.size() / count;
      parts.push_back(Join(members.subspan(first, end - first), scope, choice));
    }
    const bool shares = choice.algorithm == LevelAlgorithm::kSlices;
    Holders group = {{parts.front().positions.first, parts.back().positions.end},
                     shares ? Interleave(parts) : parts.front().owners};
    if (group.positions.Contains(position_)) AddStage(parts, group, scope);
    return group;
  }

  void AddStage(std::span<const Holders> parts, const Holders& group, Scope scope) {
    const Holders& mine = *std::ranges::find_if(
        parts, [&](const Holders& part) { return part.positions.Contains(position_); });
    SlicePlan::Stage& stage = plan_.stages.emplace_back(
        SlicePlan::Stage{scope, group.positions, mine.positions, MyShare(mine), MyShare(group)});
    AddLinks(group, stage.before, mine.positions, stage.outgoing);
    for (const Holders& part : parts) AddLinks(part, stage.after, part.positions, stage.incoming);
  }

  // One for each of the holders that has some of `wanted`.
  void AddLinks(const Holders& holders, Interval wanted, Interval subgroup,
                std::vector<SlicePlan::Link>& links) const {
    for (size_t i = 0; i < holders.owners.size(); ++i) {
      const Interval share = Share(holders, i);
      const Interval common = {std::max(share.first, wanted.first),
                               std::min(share.end, wanted.end)};
      if (common.size() > 0) links.push_back({holders.owners[i], common, subgroup});
    }
  }

  Interval Share(const Holders& holders, size_t index) const {
    const size_t slices = tree_.order().size();
    return {static_cast<int>(index * slices / holders.owners.size()),
            static_cast<int>((index + 1) * slices / holders.owners.size())};
  }

  Interval MyShare(const Holders& holders) const {
    const auto me = std::ranges::find(holders.owners, position_);
    return me == holders.owners.end() ? Interval() : Share(holders, me - holders.owners.begin());
  }

  const Tree& tree_;
  const int position_;
  const GroupChoices& choices_;
  SlicePlan plan_;
};

}  // namespace

SlicePlan PlanSlices(const Tree& tree, int position, const GroupChoices& choices) {
  return SlicePlanner(tree, position, choices).Plan();
}

}  // namespace tutti::core
