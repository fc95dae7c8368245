// Communicators with neighbours. The checks across ranks are ordinary calls, so replay knows them.
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "api/errors.h"
#include "api/runtime.h"
#include "base/hash.h"
#include "coll/ml/call/neighborhood.h"
#include "topo/grid.h"

namespace tutti {
namespace {

using detail::StateOf;

void CheckPeers(const char* list, const std::vector<int>& peers, int ranks) {
  for (const int peer : peers) {
    if (peer == kNobody || (peer >= 0 && peer < ranks)) continue;
    detail::Refuse(
        "WithNeighbors",
        absl::StrCat(list, " has ", peer, ", which is neither kNobody nor from 0 to ", ranks - 1));
  }
}

// Only now does each rank deal with all the others.
[[noreturn]] void ReportLooseEdge(Communicator& all, const std::vector<int>& sources,
                                  const std::vector<int>& destinations) {
  const int64_t ranks = all.size();
  std::vector<int> surplus(ranks);
  for (const int peer : destinations) {
    if (peer != kNobody) ++surplus[peer];
  }
  all.Run(Alltoall(kInPlace, surplus));
  for (const int peer : sources) {
    if (peer != kNobody) --surplus[peer];
  }
  const auto loose = std::ranges::find_if(surplus, [](int edges) { return edges != 0; });
  int64_t edge = (loose - surplus.begin()) * ranks + all.rank();
  all.Run(Allreduce(kInPlace, edge, kMin));
  throw Error(Error::Kind::kMismatch,
              absl::StrCat("WithNeighbors: rank ", edge / ranks, " must have rank ", edge % ranks,
                           " among its destinations as often as rank ", edge % ranks, " has rank ",
                           edge / ranks, " among its sources"));
}

// Each edge is added by one end and taken away by the other, so lists that fit add up to nothing.
void CheckEdgesFit(Communicator& all, const std::vector<int>& sources,
                   const std::vector<int>& destinations) {
  const auto hash = [](int from, int to) -> uint64_t {
    if (from == kNobody || to == kNobody) return 0;
    return core::HashCombine(core::HashCombine(core::HashText("edge"), from), to);
  };
  uint64_t balance = 0;
  for (const int peer : destinations) balance += hash(all.rank(), peer);
  for (const int peer : sources) balance -= hash(peer, all.rank());
  all.Run(Allreduce(kInPlace, balance, kSum));
  if (balance != 0) ReportLooseEdge(all, sources, destinations);
}

std::vector<core::GridAxis> CompleteGrid(const std::vector<Axis>& axes, int ranks) {
  int rest = ranks;
  int open_axes = 0;
  bool divides = true;
  for (const Axis& axis : axes) {
    if (axis.size < 0) detail::Refuse("OnGrid", absl::StrCat("size ", axis.size, " is negative"));
    if (axis.size == 0) ++open_axes;
    divides = divides && rest % std::max(axis.size, 1) == 0;
    rest /= std::max(axis.size, 1);
  }
  if (!divides || (open_axes == 0 && rest != 1)) {
    detail::Refuse("OnGrid",
                   absl::StrCat("the sizes of the axes cannot multiply to the ", ranks, " ranks"));
  }
  const std::vector<int> chosen =
      open_axes == 0 ? std::vector<int>() : core::BalancedGrid(rest, open_axes);
  std::vector<core::GridAxis> grid;
  auto next = chosen.begin();
  for (const Axis& axis : axes)
    grid.push_back({axis.size != 0 ? axis.size : *next++, axis.periodic});
  return grid;
}

void CheckGridsAgree(Communicator& all, const std::vector<core::GridAxis>& grid) {
  uint64_t hash = 0;
  for (const core::GridAxis& axis : grid) {
    hash = core::HashCombine(core::HashCombine(hash, axis.size), axis.periodic ? 1 : 0);
  }
  std::array extremes = {hash, ~hash};
  all.Run(Allreduce(kInPlace, extremes, kMax));
  if (extremes[0] != ~extremes[1]) {
    throw Error(Error::Kind::kMismatch, "OnGrid: all ranks must give the same axes");
  }
}

Communicator DuplicateWith(Communicator& parent,
                           std::shared_ptr<const core::Neighborhood> neighbors,
                           const std::vector<core::GridAxis>& grid) {
  Communicator child = parent.Duplicate();
  detail::CommunicatorState& state = StateOf(child);
  state.shape.clear();
  for (const core::GridAxis& axis : grid) state.shape.push_back(axis.size);
  state.coordinates = core::CoordinatesOf(grid, state.rank);
  const core::EngineGuard guard(state.runtime.scheduler());
  state.communicator.context().neighbors = std::move(neighbors);
  return child;
}

}  // namespace

Communicator Communicator::WithNeighbors(std::vector<int> sources, std::vector<int> destinations) {
  CheckPeers("sources", sources, size());
  CheckPeers("destinations", destinations, size());
  CheckEdgesFit(*this, sources, destinations);
  return DuplicateWith(
      *this, core::Neighborhood::OfGraph(rank(), std::move(sources), std::move(destinations)), {});
}

Communicator Communicator::OnGrid(const std::vector<Axis>& axes) {
  const std::vector<core::GridAxis> grid = CompleteGrid(axes, size());
  CheckGridsAgree(*this, grid);
  return DuplicateWith(*this, core::Neighborhood::OfGrid(rank(), grid), grid);
}

std::span<const int> Communicator::sources() const {
  const core::Neighborhood* neighbors = StateOf(*this).neighbors();
  return neighbors != nullptr ? neighbors->sources : std::span<const int>();
}

std::span<const int> Communicator::destinations() const {
  const core::Neighborhood* neighbors = StateOf(*this).neighbors();
  return neighbors != nullptr ? neighbors->destinations : std::span<const int>();
}

std::span<const int> Communicator::shape() const { return StateOf(*this).shape; }
std::span<const int> Communicator::coordinates() const { return StateOf(*this).coordinates; }

}  // namespace tutti
