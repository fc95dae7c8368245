#include "coll/ml/team.h"

#include <algorithm>
#include <bit>

#include "coll/ml/algorithms/alone.h"

namespace tutti::core {

LevelPath::LevelPath(std::span<const Place> places, Hierarchy hierarchy,
                     std::span<const int> world_ranks, int rank)
    : tree(places, hierarchy), position(tree.position(rank)) {
  world_rank_at.reserve(world_ranks.size());
  for (const int member : tree.order()) world_rank_at.push_back(world_ranks[member]);
  const std::span<const Tree::Node> nodes = tree.nodes();
  for (int node = tree.leaf(rank); nodes[node].parent >= 0; node = nodes[node].parent) {
    const Tree::Node& group = nodes[nodes[node].parent];
    levels.push_back({&group, &nodes[group.first_child], node - group.first_child,
                      group.count == group.child_count ? &world_rank_at[group.first] : nullptr});
  }
}

Shape ShapeOf(const Layout& layout, std::span<const int> world_ranks) {
  Shape shape{.ranks = static_cast<int>(world_ranks.size())};
  std::vector<int> hosts;
  for (const int rank : world_ranks) {
    const int host = layout.places[rank].host;
    if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
    shape.crowded |= layout.crowded[rank];
  }
  std::ranges::sort(hosts);
  shape.hosts = static_cast<int>(std::unique(hosts.begin(), hosts.end()) - hosts.begin());
  return shape;
}

Team::Team(const Layout& layout, std::span<const int> world_ranks, int world_rank)
    : rank_(static_cast<int>(std::ranges::find(world_ranks, world_rank) - world_ranks.begin())),
      shape_(ShapeOf(layout, world_ranks)),
      world_ranks_(world_ranks.begin(), world_ranks.end()),
      layout_(layout) {}

const Method& Team::ChooseAnew(std::span<const Rule> tuning, Collective collective, size_t bytes,
                               Ordering ordering) {
  Selection selection = Select(tuning, collective, bytes, shape_, ordering);
  Choice& choice = selection.choice;
  const bool needs_order = ordering != Ordering::kAny || choice.algorithm->scans_levels;
  if (needs_order && !PathFor(choice.hierarchy).tree.in_rank_order()) {
    choice.hierarchy = Hierarchy::kFlat;
  }
  if (size() == 1) choice.algorithm = &kAlone;
  std::optional<SliceOptions> slices;
  if (choice.algorithm->by_slices) slices = SliceOptionsFor(selection, bytes);
  return methods_[static_cast<size_t>(collective)].emplace_back(
      Method{selection.holds_for, ordering, choice, &PathFor(choice.hierarchy),
             &PlanFor(selection, slices)});
}

// Between hosts the options depend on the size's power of two, so this narrows the selection to
// that.
SliceOptions Team::SliceOptionsFor(Selection& selection, size_t bytes) const {
  // With this much, a lane's messages are large enough for the link's bandwidth to set their time.
  constexpr size_t kBytesPerLane = 128 << 10;
  const Choice& choice = selection.choice;
  SliceOptions options = {.ends_with_all = choice.algorithm->cut == Cut::kAllBlocks};
  if (shape_.hosts == 1) return options;
  const size_t floor = std::bit_floor(bytes);
  selection.holds_for = {std::max(selection.holds_for.min, floor),
                         std::min(selection.holds_for.max, floor == 0 ? 0 : 2 * floor - 1)};
  size_t per_host = std::min(floor, MaxPieceBytes(choice, size()));
  if (options.ends_with_all) per_host *= size();
  if (choice.algorithm->collective == Collective::kAlltoall) per_host *= shape_.ranks_per_host();
  options.lanes = static_cast<int>(std::clamp<size_t>(per_host / kBytesPerLane, 1, size()));
  return options;
}

const LevelPlan& Team::PlanFor(const Selection& selection,
                               const std::optional<SliceOptions>& slices) {
  const LevelPath& path = PathFor(selection.choice.hierarchy);
  GroupChoices groups;
  const auto choose = [&](const Tree::Node& group) {
    const auto [place, is_new] = groups.try_emplace({group.scope, group.child_count});
    if (is_new) place->second = selection.ForLevel(group.scope, group.child_count);
    return place->second;
  };
  std::vector<LevelChoice> choices;
  for (const LevelPath::LevelInfo& level : path.levels) choices.push_back(choose(*level.group));
  // Slices are shared with the ranks of other groups, so their choices matter too.
  for (const Tree::Node& node : slices ? path.tree.nodes() : std::span<const Tree::Node>()) {
    if (node.child_count != 0) choose(node);
  }
  const auto [place, is_new] = plans_.try_emplace({selection.choice.hierarchy, slices, groups});
  if (is_new) {
    place->second.choices = std::move(choices);
    if (slices) place->second.slices = PlanSlices(path.tree, path.position, groups, *slices);
  }
  return place->second;
}

const LevelPath& Team::PathFor(Hierarchy hierarchy) {
  std::unique_ptr<LevelPath>& path = paths_[static_cast<size_t>(hierarchy)];
  if (path == nullptr) {
    std::vector<Place> places;
    places.reserve(world_ranks_.size());
    for (const int rank : world_ranks_) places.push_back(layout_.places[rank]);
    path = std::make_unique<LevelPath>(places, hierarchy, world_ranks_, rank_);
  }
  return *path;
}

}  // namespace tutti::core
