// The ranks of a communicator, and all that is worked out about them. Communicators over the same
// ranks share one team. It is set up lazily and without a message, from the job's layout.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "base/intrusive_hash.h"
#include "base/intrusive_list.h"
#include "base/local_ref.h"
#include "coll/ml/plan/level_path.h"
#include "coll/ml/plan/slice_plan.h"
#include "coll/ml/tuning/selection.h"
#include "topo/survey.h"
#include "topo/tree.h"

namespace tutti::core {

// What one choice of algorithms and radices means on a path.
struct LevelPlan {
  std::vector<LevelChoice> choices;  // For each of the path's levels.
  SlicePlan slices;                  // Only for an algorithm that goes by slices.
};

// How a team runs calls of one kind, in a range of sizes.
struct Method {
  Range<size_t> bytes;
  Ordering ordering = Ordering::kAny;
  Choice choice;
  const LevelPath* path = nullptr;
  const LevelPlan* levels = nullptr;
  size_t depth = 1;  // How many pieces of a call are in the pipeline at once.
  bool native = false;
};

inline constexpr size_t kMaxPipelineDepth = 32;

class Team : public LocallyCounted {
 public:
  // It is in `all` for as long as it lives, under the hash of its ranks.
  Team(const Layout& layout, CompactList world_ranks, int world_rank, IntrusiveHash<Team>& all);
  ~Team() { all_.Erase(*this); }

  int rank() const { return rank_; }
  int size() const { return shape_.ranks; }
  const Shape& shape() const { return shape_; }
  const CompactList& world_ranks() const { return world_ranks_; }

  const Method& Choose(std::span<const Rule> tuning, Collective collective, size_t bytes,
                       Ordering ordering) {
    for (const Method& method : methods_[static_cast<size_t>(collective)]) {
      if (method.bytes.Contains(bytes) && method.ordering == ordering) return method;
    }
    return ChooseAnew(tuning, collective, bytes, ordering);
  }
  void ForgetChoices() { methods_ = {}; }

  HashLink<Team> hashed;

 private:
  const Method& ChooseAnew(std::span<const Rule> tuning, Collective collective, size_t bytes,
                           Ordering ordering);
  Tree BuildTree(Hierarchy hierarchy) const;
  size_t PipelineDepthFor(const Selection& selection) const;
  const LevelPath& PathFor(Hierarchy hierarchy);
  const LevelPlan& PlanFor(const Selection& selection, const std::optional<SliceOptions>& slices);
  SliceOptions SliceOptionsFor(Selection& selection, size_t bytes) const;

  int rank_;
  Shape shape_;
  std::array<std::vector<Method>, kCollectiveCount> methods_;
  CompactList world_ranks_;
  IntrusiveHash<Team>& all_;
  const Layout& layout_;
  std::array<std::unique_ptr<LevelPath>, 3> paths_;  // By Hierarchy.
  // By hierarchy, by the options if slices are wanted, and by the choice for each kind of group.
  std::map<std::tuple<Hierarchy, std::optional<SliceOptions>, GroupChoices>, LevelPlan> plans_;
};

Shape ShapeOf(const Layout& layout, const CompactList& world_ranks);

}  // namespace tutti::core
