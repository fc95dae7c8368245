#include "coll/ml/plan/team.h"

#include <algorithm>

#include "coll/ml/algorithms/alone.h"

namespace tutti::core {
namespace {

// Enough pieces to keep every step of their way busy, and no more: what waits in a link's queue
// holds up the pieces that are further along.
size_t PipelineDepthFor(const Selection& selection) {
  constexpr size_t kOnAHost = 4;
  if (selection.choice.algorithm->in_stages) return kOnAHost + (selection.shape.hosts == 1 ? 0 : 2);
  constexpr size_t kBytesInFlight = 768 << 10;
  return std::clamp(kBytesInFlight / selection.choice.fragment_bytes, kOnAHost, kMaxPipelineDepth);
}

}  // namespace

Shape ShapeOf(const Layout& layout, const CompactList& world_ranks) {
  Shape shape{.ranks = world_ranks.size(), .hosts = 0, .fewest_on_a_host = world_ranks.size()};
  std::vector<int> counts(layout.hosts().size());
  for (int rank = 0; rank < shape.ranks; ++rank) ++counts[layout.HostNumberOf(world_ranks[rank])];
  for (size_t host = 0; host < counts.size(); ++host) {
    if (counts[host] == 0) continue;
    ++shape.hosts;
    shape.crowded |= layout.hosts()[host].crowded;
    shape.fewest_on_a_host = std::min(shape.fewest_on_a_host, counts[host]);
  }
  shape.teams_per_link =
      std::max(layout.ranks() / static_cast<int>(counts.size()) / shape.ranks_per_host(), 1);
  return shape;
}

Team::Team(const Layout& layout, CompactList world_ranks, const Messenger& messenger,
           IntrusiveHash<Team>& all)
    : rank_(world_ranks.IndexOf(messenger.rank())),
      shape_(ShapeOf(layout, world_ranks)),
      world_ranks_(std::move(world_ranks)),
      all_(all),
      layout_(layout),
      messenger_(messenger) {
  all_.Insert(*this, world_ranks_.Hash());
}

Method& Team::ChooseAnother(std::span<const Rule> tuning, Collective collective, size_t bytes,
                            Ordering ordering) {
  std::vector<LocalRef<Method>>& methods = methods_[static_cast<size_t>(collective)];
  auto found =
      std::ranges::find_if(methods, [&](auto& method) { return Serves(*method, bytes, ordering); });
  if (found == methods.end()) {
    Selection selection = Select(tuning, collective, bytes, shape_, ordering);
    if (size() == 1 && !IsNeighborhood(collective)) selection.choice.algorithm = &kAlone;
    const bool scans = collective == Collective::kScan || collective == Collective::kExscan;
    // Coarser groups may keep the order of the ranks.
    while ((ordering != Ordering::kAny || scans) &&
           !MapFor(selection.choice.hierarchy).in_rank_order)
      selection.Coarsen();
    found = methods.insert(found, Plan(selection));
  }
  std::swap(*found, methods.front());
  return *methods.front();
}

LocalRef<Method> Team::Plan(const Selection& selection) {
  const Choice& choice = selection.choice;
  return LocalRef<Method>(
      new Method{{},
                 selection.holds_for,
                 selection.ordering,
                 choice,
                 MaxPieceBytes(choice, size()),
                 PipelineDepthFor(selection),
                 &MapFor(choice.hierarchy),
                 choice.algorithm->in_stages ? &GridFor(choice.hierarchy) : nullptr,
                 selection.network,
                 selection.native != nullptr});
}

std::vector<Place> Team::Places() const {
  std::vector<Place> places(size());
  for (int rank = 0; rank < size(); ++rank) places[rank] = layout_.PlaceOf(world_ranks_[rank]);
  return places;
}

// A tree takes memory for every rank, so none is kept.
const RankMap& Team::MapFor(Hierarchy hierarchy) {
  std::unique_ptr<RankMap>& map = maps_[static_cast<size_t>(hierarchy)];
  if (map == nullptr)
    map = std::make_unique<RankMap>(Tree(Places(), hierarchy), hierarchy, world_ranks_, rank_);
  return *map;
}

const HostGrid& Team::GridFor(Hierarchy hierarchy) {
  std::unique_ptr<HostGrid>& grid = grids_[static_cast<size_t>(hierarchy)];
  if (grid == nullptr)
    grid = std::make_unique<HostGrid>(MapFor(hierarchy), layout_, hierarchy, messenger_.board());
  return *grid;
}

}  // namespace tutti::core
