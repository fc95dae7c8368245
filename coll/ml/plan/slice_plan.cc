#include "coll/ml/plan/slice_plan.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <unordered_map>

namespace tutti::core {
namespace {

// A rank that holds slices. Its share is in proportion to the ranks that it stands for.
struct Owner {
  int position;
  int ranks = 1;
};

// Some adjacent positions, and those among them that hold the slices, in the slices' order.
struct Holders {
  int64_t ranks() const {
    return std::transform_reduce(owners.begin(), owners.end(), 0, std::plus(),
                                 std::mem_fn(&Owner::ranks));
  }

  Interval positions;
  std::vector<Owner> owners;
};

// Orders the owners by the middle of their shares, so that each new share lies near the old.
std::vector<Owner> Interleave(std::span<const Holders> parts) {
  struct Placed {
    int64_t twice_middle;
    int64_t out_of;
    Owner owner;
  };
  std::vector<Placed> all;
  for (const Holders& part : parts) {
    const int64_t total = part.ranks();
    int64_t before = 0;
    for (const Owner& owner : part.owners) {
      all.push_back({2 * before + owner.ranks, total, owner});
      before += owner.ranks;
    }
  }
  std::ranges::stable_sort(all, [](const Placed& a, const Placed& b) {
    return a.twice_middle * b.out_of < b.twice_middle * a.out_of;
  });
  std::vector<Owner> owners(all.size());
  std::ranges::transform(all, owners.begin(), &Placed::owner);
  return owners;
}

class SlicePlanner {
 public:
  SlicePlanner(const Tree& tree, int position, const GroupChoices& choices,
               const SliceOptions& options)
      : tree_(tree), position_(position), choices_(choices), options_(options) {}

  SlicePlan Plan() && {
    const Holders all = Visit(tree_.nodes().front());
    if (!options_.ends_with_all) return std::move(plan_);
    for (const Owner& owner : all.owners) HandOut(owner, std::nullopt);
    plan_.owners = CompactList(owners_);
    return std::move(plan_);
  }

 private:
  Holders Visit(const Tree::Node& node) {
    if (node.parent < 0 || tree_.nodes()[node.parent].scope == Scope::kNetwork) {
      gateway_ = node.first + node.gateway;
    }
    if (node.child_count == 0) return {{node.first, node.first + 1}, {{node.first}}};
    return Join(tree_.nodes().subspan(node.first_child, node.child_count), node.scope,
                choices_.at({node.scope, node.child_count}));
  }

  Holders Join(std::span<const Tree::Node> members, Scope scope, const LevelChoice& choice) {
    if (members.size() == 1) return Visit(members.front());
    const Partition partition({0, static_cast<int>(members.size())}, choice.radix);
    std::vector<Holders> parts;
    for (int i = 0; i < partition.size(); ++i) {
      parts.push_back(
          Join(members.subspan(partition[i].first, partition[i].size()), scope, choice));
    }
    const bool shares = choice.algorithm == LevelAlgorithm::kSlices;
    Holders group = {{parts.front().positions.first, parts.back().positions.end},
                     shares ? Interleave(parts) : parts.front().owners};
    if (scope != Scope::kNetwork) KeepLanes(group.owners);
    if (group.positions.Contains(position_)) AddStage(parts, group, scope);
    return group;
  }

  // Of each run of owners one stays, and a different one in each, so that lanes lie in all parts.
  // A single lane is the rank near the network device.
  void KeepLanes(std::vector<Owner>& owners) {
    const size_t count = std::min<size_t>(options_.lanes, owners.size());
    std::vector<Owner> lanes;
    for (size_t i = 0; i < count; ++i) {
      const size_t first = i * owners.size() / count;
      const std::span run(&owners[first], (i + 1) * owners.size() / count - first);
      const auto gateway = std::ranges::find(run, gateway_, &Owner::position);
      Owner& lane =
          lanes.emplace_back(count == 1 && gateway != run.end() ? *gateway : run[i % run.size()]);
      for (const Owner& other : run) {
        if (other.position == lane.position) continue;
        lane.ranks += other.ranks;
        stands_in_for_[lane.position].push_back(other);
      }
    }
    owners = std::move(lanes);
  }

  // Numbers the slices of `owner`, which gets them from `lane`, keeps the first and passes the rest
  // on.
  void HandOut(const Owner& owner, std::optional<int> lane) {
    const Interval everybody = {0, static_cast<int>(tree_.order().size())};
    const auto next_slices = [this](int count) {
      const auto first = static_cast<int>(owners_.size());
      return Interval{first, first + count};
    };
    const Interval held = next_slices(owner.ranks);
    const SlicePlan::Link own = {owner.position, next_slices(1), everybody};
    owners_.push_back(tree_.order()[owner.position]);
    std::vector<SlicePlan::Link> outgoing = {own};
    if (const auto others = stands_in_for_.find(owner.position); others != stands_in_for_.end()) {
      for (const Owner& other : others->second) {
        outgoing.push_back({other.position, next_slices(other.ranks), everybody});
        HandOut(other, owner.position);
      }
    }
    if (owner.position != position_) return;
    if (lane)
      plan_.stages.push_back(
          {Scope::kHost, everybody, everybody, {}, held, {}, {{*lane, held, everybody}}});
    if (outgoing.size() == 1) return;
    plan_.stages.push_back(
        {Scope::kHost, everybody, everybody, held, own.slices, std::move(outgoing), {own}});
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
    ForEachShare(holders, [&](int position, Interval share) {
      const Interval common = {std::max(share.first, wanted.first),
                               std::min(share.end, wanted.end)};
      if (common.size() > 0) links.push_back({position, common, subgroup});
    });
  }

  Interval MyShare(const Holders& holders) const {
    Interval mine;
    ForEachShare(holders, [&](int position, Interval share) {
      if (position == position_) mine = share;
    });
    return mine;
  }

  template <class Function>
  void ForEachShare(const Holders& holders, const Function& function) const {
    const int64_t total = holders.ranks();
    const auto slice_at = [&](int64_t ranks) {
      return static_cast<int>(ranks * std::ssize(tree_.order()) / total);
    };
    int64_t before = 0;
    for (const Owner& owner : holders.owners) {
      function(owner.position, Interval{slice_at(before), slice_at(before + owner.ranks)});
      before += owner.ranks;
    }
  }

  const Tree& tree_;
  const int position_;
  const GroupChoices& choices_;
  const SliceOptions options_;
  std::unordered_map<int, std::vector<Owner>> stands_in_for_;  // By the lane's position.
  std::vector<int> owners_;
  int gateway_ = 0;  // The position of that of the host being visited.
  SlicePlan plan_;
};

}  // namespace

SlicePlan PlanSlices(const Tree& tree, int position, const GroupChoices& choices,
                     const SliceOptions& options) {
  return SlicePlanner(tree, position, choices, options).Plan();
}

}  // namespace tutti::core
