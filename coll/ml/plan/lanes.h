// The ranks of one host that use its link in one round. The round's runs of hosts are dealt out to
// groups of lanes, and a group has a lane for each slice.
#pragma once

#include <algorithm>

#include "coll/ml/plan/host_grid.h"
#include "coll/ml/plan/network_plan.h"

namespace tutti::core {

class Lanes {
 public:
  struct Lane {
    int group;
    int slice;
  };
  static constexpr Lane kNone = {-1, 0};

  // The lanes start at the host's gateway, or at the position `anchor` if that is on this host.
  Lanes(const HostGrid& grid, const NetworkPlan& plan, int host, int runs, int anchor = -1)
      : positions_(grid.PositionsOf(host)),
        runs_(runs),
        slices_(plan.slices),
        groups_(std::min({plan.groups, runs, positions_.size() / slices_})),
        stride_(plan.spreads_lanes ? positions_.size() / size() : 1),
        first_(positions_.Contains(anchor) ? anchor - positions_.first : grid.GatewayOf(host)) {}

  int size() const { return groups_ * slices_; }
  int groups() const { return groups_; }
  Interval RunsOf(int group) const {
    return {group * runs_ / groups_, (group + 1) * runs_ / groups_};
  }
  int GroupFor(int run) const { return ((run + 1) * groups_ - 1) / runs_; }

  // Those of one slice are adjacent.
  Lane At(int index) const { return {index % groups_, index / groups_}; }
  int MemberAt(Lane lane) const {
    return (first_ + (lane.group * slices_ + lane.slice) * stride_) % positions_.size();
  }
  // Of the lane that serves a run.
  int PositionFor(int run, int slice) const {
    return positions_.first + MemberAt({GroupFor(run), slice});
  }
  Lane LaneOf(int member) const {
    const int offset = (member - first_ + positions_.size()) % positions_.size();
    const int lane = offset / stride_;
    return offset % stride_ == 0 && lane < size() ? Lane{lane / slices_, lane % slices_} : kNone;
  }

  // Where a slice is for some of the host's members: for which.
  Interval MembersOf(int slice) const {
    return {slice * positions_.size() / slices_, (slice + 1) * positions_.size() / slices_};
  }
  int SliceFor(int member) const { return ((member + 1) * slices_ - 1) / positions_.size(); }

 private:
  Interval positions_;
  int runs_;
  int slices_;
  int groups_;
  int stride_;
  int first_;
};

// The order in which a lane takes its runs. It differs from host to host, or all would send to the
// same few at once.
inline int InTurn(Interval runs, int turn, int own_run) {
  return runs.first + (turn + own_run) % runs.size();
}

}  // namespace tutti::core
