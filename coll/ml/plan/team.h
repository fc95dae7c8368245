// The ranks of a communicator, and all that is worked out about them. Communicators over the same
// ranks share one team. It is set up lazily and without a message, from the job's layout.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/intrusive_hash.h"
#include "base/local_ref.h"
#include "coll/ml/plan/host_grid.h"
#include "coll/ml/plan/plan_cache.h"
#include "coll/ml/plan/rank_map.h"
#include "coll/ml/tuning/selection.h"
#include "topo/survey.h"
#include "topo/tree.h"
#include "transport/messenger.h"

namespace tutti::core {

// How a team runs calls of one kind, in a range of sizes.
struct Method : LocallyCounted {
  Range<size_t> bytes;
  Ordering ordering = Ordering::kAny;
  Choice choice;
  size_t piece_bytes = 0;  // Of the message, or of each block.
  size_t depth = 1;        // How many pieces of a call are in the pipeline at once.
  const RankMap* map = nullptr;
  const HostGrid* grid = nullptr;  // These two are for an algorithm in stages.
  NetworkPlan network;
  bool native = false;
  PlanCache plans;
};

inline constexpr size_t kMaxPipelineDepth = 32;

class Team : public LocallyCounted {
 public:
  // It is in `all` for as long as it lives, under the hash of its ranks.
  Team(const Layout& layout, CompactList world_ranks, const Messenger& messenger,
       IntrusiveHash<Team>& all);
  ~Team() { all_.Erase(*this); }

  int rank() const { return rank_; }
  int world_rank() const { return messenger_.rank(); }
  int size() const { return shape_.ranks; }
  const Shape& shape() const { return shape_; }
  const CompactList& world_ranks() const { return world_ranks_; }

  // The method that was used last comes first.
  Method& Choose(std::span<const Rule> tuning, Collective collective, size_t bytes,
                 Ordering ordering) {
    const std::vector<LocalRef<Method>>& methods = methods_[static_cast<size_t>(collective)];
    if (!methods.empty() && Serves(*methods.front(), bytes, ordering)) return *methods.front();
    return ChooseAnother(tuning, collective, bytes, ordering);
  }
  void ForgetChoices() { methods_ = {}; }

  HashLink<Team> hashed;

 private:
  static bool Serves(const Method& method, size_t bytes, Ordering ordering) {
    return method.bytes.Contains(bytes) && method.ordering == ordering;
  }
  Method& ChooseAnother(std::span<const Rule> tuning, Collective collective, size_t bytes,
                        Ordering ordering);
  LocalRef<Method> Plan(const Selection& selection);
  std::vector<Place> Places() const;
  const RankMap& MapFor(Hierarchy hierarchy);
  const HostGrid& GridFor(Hierarchy hierarchy);

  int rank_;
  Shape shape_;
  std::array<std::vector<LocalRef<Method>>, kCollectiveCount> methods_;
  CompactList world_ranks_;
  IntrusiveHash<Team>& all_;
  const Layout& layout_;
  const Messenger& messenger_;
  std::array<std::unique_ptr<RankMap>, 3> maps_;  // Both by Hierarchy.
  std::array<std::unique_ptr<HostGrid>, 3> grids_;
};

Shape ShapeOf(const Layout& layout, const CompactList& world_ranks);

}  // namespace tutti::core
