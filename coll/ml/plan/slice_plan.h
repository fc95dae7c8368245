// Who holds which part of a message while it is reduced up the hierarchy, or gathered down it.
//
// The message has as many slices as there are ranks, and every rank starts with all of them. After
// the stage of a group, its ranks have divided the slices among them. Each keeps a part of what it
// had, as nearly as the sizes of the subgroups allow. Eight ranks in two caches:
//
//   rank                0     1     2     3     4     5     6     7
//   after the cache    0-1   2-3   4-5   6-7   0-1   2-3   4-5   6-7
//   after the host      0     2     4     6     1     3     5     7
//
// So every rank has an equal share of the work at every level, and a slice leaves a group once.
//
// A network takes only so many messages a second. So in a job of several hosts, only some ranks of
// each host keep slices: its lanes. Each lane stands in for the ranks that handed their slices to
// it.
#pragma once

#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/compact_list.h"
#include "coll/ml/plan/interval.h"
#include "coll/ml/tuning/selection.h"
#include "topo/tree.h"

namespace tutti::core {

struct SlicePlan {
  // Some slices that this rank and one other pass between them. The other may be this rank too.
  struct Link {
    int position;
    Interval slices;
    Interval subgroup;  // That held them before the stage.
  };

  // On the way up. The way down takes the same links backwards.
  struct Stage {
    // The i-th link to send on. Each subgroup starts after itself, so no peer gets all at once.
    const Link& InTurn(std::span<const Link> links, size_t i) const {
      return links[((subgroup.end - group.first) * links.size() / group.size() + i) % links.size()];
    }

    Scope scope;
    Interval group;
    Interval subgroup;  // This rank's.
    Interval before;    // The slices that this rank holds.
    Interval after;
    std::vector<Link> outgoing;  // They cover `before`.
    std::vector<Link> incoming;  // They cover `after` once for each subgroup, in order.
  };

  std::vector<Stage> stages;  // From the innermost group on.
  CompactList owners;         // With `ends_with_all`: by slice, the rank that ends with it.
};

// By a group's scope and its number of members.
using GroupChoices = std::map<std::pair<Scope, int>, LevelChoice>;

struct SliceOptions {
  int lanes = std::numeric_limits<int>::max();  // For each host, at most.
  bool ends_with_all = false;  // Further stages give each rank that a lane stands in for its slice.

  auto operator<=>(const SliceOptions&) const = default;
};

// A group with more members than its radix takes several stages. One whose algorithm is a tree
// leaves all slices to its first member.
SlicePlan PlanSlices(const Tree& tree, int position, const GroupChoices& choices,
                     const SliceOptions& options);

}  // namespace tutti::core
