#include "coll/ml/plan/team.h"

#include <algorithm>
#include <bit>

#include "coll/ml/algorithms/alone.h"

namespace tutti::core {

Shape ShapeOf(const Layout& layout, const CompactList& world_ranks) {
  Shape shape{.ranks = world_ranks.size(), .hosts = 0};
  std::vector<bool> seen(layout.hosts().size());
  for (int rank = 0; rank < shape.ranks; ++rank) {
    const int host = layout.HostNumberOf(world_ranks[rank]);
    if (seen[host]) continue;
    seen[host] = true;
    ++shape.hosts;
    shape.crowded |= layout.hosts()[host].crowded;
  }
  return shape;
}

Team::Team(const Layout& layout, CompactList world_ranks, int world_rank, IntrusiveHash<Team>& all)
    : rank_(world_ranks.IndexOf(world_rank)),
      shape_(ShapeOf(layout, world_ranks)),
      world_ranks_(std::move(world_ranks)),
      all_(all),
      layout_(layout) {
  all_.Insert(*this, world_ranks_.Hash());
}

const Method& Team::ChooseAnew(std::span<const Rule> tuning, Collective collective, size_t bytes,
                               Ordering ordering) {
  Selection selection = Select(tuning, collective, bytes, shape_, ordering);
  Choice& choice = selection.choice;
  const bool needs_order = ordering != Ordering::kAny || choice.algorithm->scans_levels;
  if (needs_order && !PathFor(choice.hierarchy).in_rank_order) {
    choice.hierarchy = Hierarchy::kFlat;
  }
  if (size() == 1 && !IsNeighborhood(collective)) choice.algorithm = &kAlone;
  std::optional<SliceOptions> slices;
  if (choice.algorithm->by_slices) slices = SliceOptionsFor(selection, bytes);
  return methods_[static_cast<size_t>(collective)].emplace_back(Method{
      selection.holds_for, ordering, choice, &PathFor(choice.hierarchy),
      &PlanFor(selection, slices), PipelineDepthFor(selection), selection.native != nullptr});
}

// Between hosts, enough pieces to keep every step of their way busy, and no more: what waits in a
// link's queue holds up the pieces that are further along.
size_t Team::PipelineDepthFor(const Selection& selection) const {
  constexpr size_t kBytesOnAHost = 768 << 10;  // Less than a publication area holds.
  constexpr size_t kBytesPerStep = 32 << 10;   // What a link carries while a message crosses it.
  constexpr size_t kMinDepthOnAHost = 4;
  const Choice& choice = selection.choice;
  if (shape_.hosts == 1) {
    return std::clamp(kBytesOnAHost / choice.fragment_bytes, kMinDepthOnAHost, kMaxPipelineDepth);
  }
  const LevelChoice top = selection.ForLevel(Scope::kNetwork, shape_.hosts);
  const int radix = choice.algorithm->reach == Reach::kAllLevels ? top.radix : 2;
  size_t steps = 1;
  for (int64_t reach = 1; reach < shape_.hosts - 1; reach *= radix) ++steps;
  if (top.algorithm == LevelAlgorithm::kChain) steps = shape_.hosts;
  return std::min(steps + 1 + steps * kBytesPerStep / choice.fragment_bytes, kMaxPipelineDepth);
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
  // Slices are shared with the ranks of other groups, so their choices matter too.
  for (const auto& [scope, members] : path.group_kinds) {
    groups[{scope, members}] = selection.ForLevel(scope, members);
  }
  const auto [place, is_new] = plans_.try_emplace({selection.choice.hierarchy, slices, groups});
  LevelPlan& plan = place->second;
  if (!is_new) return plan;
  for (const LevelInfo& level : path.levels)
    plan.choices.push_back(groups[{level.scope, level.size}]);
  if (slices) {
    plan.slices = PlanSlices(BuildTree(selection.choice.hierarchy), path.position, groups, *slices);
  }
  return plan;
}

// A tree takes memory for every rank, so none is kept.
Tree Team::BuildTree(Hierarchy hierarchy) const {
  std::vector<Place> places(size());
  for (int rank = 0; rank < size(); ++rank) places[rank] = layout_.PlaceOf(world_ranks_[rank]);
  return {places, hierarchy};
}

const LevelPath& Team::PathFor(Hierarchy hierarchy) {
  std::unique_ptr<LevelPath>& path = paths_[static_cast<size_t>(hierarchy)];
  if (path == nullptr)
    path = std::make_unique<LevelPath>(BuildTree(hierarchy), world_ranks_, rank_);
  return *path;
}

}  // namespace tutti::core
