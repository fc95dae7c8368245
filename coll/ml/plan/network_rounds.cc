#include "coll/ml/plan/network_rounds.h"

#include "coll/ml/plan/lanes.h"

namespace tutti::core {
namespace {

struct Crossing {
  Hosts down;
  Hosts up;
  size_t bytes;
  std::optional<Offsets> blocks;
};

// How the hosts are numbered, and which bytes each stands for.
class Segments {
 public:
  Segments(const PiecePlanner& planner, const Crossing& crossing)
      : grid_(planner.grid()),
        crossing_(crossing),
        grain_(planner.grain()),
        splits_(planner.network().splits),
        slices_(planner.network().slices) {
    const int root_position = planner.map().position_of[planner.key().root];
    if (crossing.down == Hosts::kTree || crossing.up == Hosts::kTree)
      root_ = grid_.HostAt(root_position);
    // The root is the first lane where that saves it a pass, or the copy of its own blocks.
    if (root_ >= 0 && (crossing.blocks || planner.network().groups * slices_ == 1))
      anchor_ = root_position;
    if (splits_ && !crossing.blocks) {
      // The root's link carries the message once, if it has no segment to pass on as well.
      root_is_apart_ = root_ >= 0;
      if (root_is_apart_) shift_ = std::exchange(root_, 0);
      even_ = Offsets::Even({0, crossing.bytes}, grid_.hosts() - (root_is_apart_ ? 1 : 0), grain_);
    }
  }

  int own() const { return (grid_.host() - shift_ + grid_.hosts()) % grid_.hosts(); }
  int HostNumbered(int number) const { return (number + shift_) % grid_.hosts(); }
  int root() const { return root_; }
  bool root_is_apart() const { return root_is_apart_; }  // Then it is number 0, and a run alone.
  bool splits() const { return splits_; }
  int anchor() const { return anchor_; }

  Extent Of(Interval run, int slice) const {
    const Extent whole =
        splits_ ? Extent{StartOf(run.first), StartOf(run.end)} : Extent{0, crossing_.bytes};
    return slices_ == 1 ? whole : Offsets::Even(whole, slices_, grain_).Of(slice);
  }

 private:
  size_t StartOf(int host) const {
    if (crossing_.blocks) return crossing_.blocks->At(grid_.StartOf(host));
    return even_.At(root_is_apart_ ? std::max(host - 1, 0) : host);
  }

  const HostGrid& grid_;
  const Crossing& crossing_;
  size_t grain_;
  bool splits_;
  int slices_;
  bool root_is_apart_ = false;
  int root_ = -1;
  int shift_ = 0;
  int anchor_ = -1;
  Offsets even_;
};

// The runs of some hosts.
class Runs {
 public:
  Runs(Interval hosts, int radix, const Segments& segments)
      : hosts_(hosts),
        apart_(segments.root_is_apart() && hosts.first == 0 ? 1 : 0),
        rest_({hosts.first + apart_, hosts.end}, radix),
        own_(segments.own() < apart_ ? 0 : apart_ + rest_.PartHolding(segments.own())) {}

  Interval hosts() const { return hosts_; }
  int size() const { return apart_ + rest_.size(); }
  int own() const { return own_; }
  Interval operator[](int run) const { return run < apart_ ? Interval{0, 1} : rest_[run - apart_]; }

 private:
  Interval hosts_;
  int apart_;
  Partition rest_;
  int own_;
};

// This host's messages in one round. One to itself stands for the bytes that it keeps.
class Round {
 public:
  // The hosts from `first` on, `step` apart.
  struct Partners {
    bool empty() const { return first >= end; }

    int first = 0;
    int end = 0;
    int step = 1;
  };

  Round(const Segments& segments, const Runs& runs, bool down, const Crossing& crossing)
      : segments_(segments),
        runs_(runs),
        own_run_(runs[runs.own()]),
        place_(segments.own() - own_run_.first),
        down_(down),
        is_tree_((down ? crossing.down : crossing.up) == Hosts::kTree),
        // A broadcast's root has all the bytes already.
        skips_root_(!down && crossing.down == Hosts::kTree),
        hub_(runs.hosts().Contains(segments.root()) ? segments.root() : runs.hosts().first) {}

  const Runs& runs() const { return runs_; }
  bool takes_part() const {
    return is_tree_ ? segments_.own() == LeaderOf(own_run_)
                    : !(skips_root_ && segments_.own() == segments_.root());
  }

  Partners PartnersIn(Interval run, bool sending) const {
    const bool is_inward = sending != down_;  // Towards the hub, or to all who are in this place.
    if (is_tree_) {
      const bool linked = is_inward ? run.Contains(hub_) : own_run_.Contains(hub_);
      return linked ? Partners{LeaderOf(run), LeaderOf(run) + 1} : Partners();
    }
    if (skips_root_ && run.Contains(segments_.root())) return {};
    if (is_inward) return {run.first + place_, run.end, own_run_.size()};
    const int partner = run.first + place_ % run.size();
    return {partner, partner + 1};
  }
  Extent BytesFor(Interval run, int slice, bool sending) const {
    return segments_.Of(sending == down_ ? run : own_run_, slice);
  }

  // All that a lane sends, or receives.
  Extent BytesOfLane(Interval served, int slice, bool sending) const {
    const auto bytes = [&](int run) {
      const Interval hosts = runs_[run];
      return PartnersIn(hosts, sending).empty() ? Extent() : BytesFor(hosts, slice, sending);
    };
    Extent all;
    while (all.empty() && served.size() > 0) all = bytes(served.first++);
    if (sending != down_ || !segments_.splits()) return all;
    for (Extent last; last.empty() && served.size() > 0;) {
      last = bytes(--served.end);
      if (!last.empty()) all.end = last.end;
    }
    return all;
  }

 private:
  int LeaderOf(Interval run) const { return run.Contains(hub_) ? hub_ : run.first; }

  const Segments& segments_;
  const Runs& runs_;
  Interval own_run_;
  int place_;
  bool down_;
  bool is_tree_;
  bool skips_root_;
  int hub_;  // The host at a tree's end.
};

// One rank's part in a round.
class Exchange {
 public:
  Exchange(PiecePlanner& planner, const Segments& segments, const Round& round)
      : planner_(planner),
        grid_(planner.grid()),
        segments_(segments),
        round_(round),
        lanes_(LanesOf(segments.own())),
        own_(lanes_.LaneOf(grid_.member())) {}

  // Of what the lanes send, or receive.
  Distribution DistributionOf(bool sending, std::vector<Share>& shares) const {
    Distribution lanes = {.exclusive = true, .distant = grid_.everyone.distant};
    for (int i = 0; i < lanes_.size(); ++i) {
      const Lanes::Lane lane = lanes_.At(i);
      const Extent bytes = round_.BytesOfLane(lanes_.RunsOf(lane.group), lane.slice, sending);
      if (bytes.empty()) continue;
      if (!shares.empty() && shares.back().units == bytes) lanes.exclusive = false;
      shares.push_back({bytes, grid_.members().subspan(lanes_.MemberAt(lane), 1)});
      if (lanes_.MemberAt(lane) == grid_.member()) lanes.mine = bytes;
    }
    lanes.shares = shares;
    return lanes;
  }

  // This lane will have `result`.
  void Plan(Extent result) const {
    if (own_.group < 0) return;
    Pass& pass = planner_.AddCrossing();
    const Interval served = lanes_.RunsOf(own_.group);
    for (int turn = 0; turn < served.size(); ++turn) {
      ForEachPartner(InTurn(served, turn, round_.runs().own()), /*sending=*/true,
                     [&](int rank, Extent bytes) {
                       if (rank != pass.own_rank) pass.readers.push_back({nullptr, rank, bytes});
                     });
    }
    for (int run = served.first; run < served.end; ++run) {
      ForEachPartner(run, /*sending=*/false,
                     [&](int rank, Extent bytes) { pass.ExpectMessage(rank, bytes, bytes.first); });
    }
    pass.Assemble(result);
  }

 private:
  Lanes LanesOf(int host) const {
    return {grid_, planner_.network(), segments_.HostNumbered(host), round_.runs().size(),
            segments_.anchor()};
  }
  // Calls `function(rank, bytes)` for the lanes there that serve this host's run.
  template <class Function>
  void ForEachPartner(int run, bool sending, const Function& function) const {
    const Interval hosts = round_.runs()[run];
    const Extent bytes = round_.BytesFor(hosts, own_.slice, sending);
    if (bytes.empty()) return;
    const Round::Partners partners = round_.PartnersIn(hosts, sending);
    for (int host = partners.first; host < partners.end; host += partners.step)
      function(
          planner_.map().world_rank_at[LanesOf(host).PositionFor(round_.runs().own(), own_.slice)],
          bytes);
  }

  PiecePlanner& planner_;
  const HostGrid& grid_;
  const Segments& segments_;
  const Round& round_;
  Lanes lanes_;
  Lanes::Lane own_;
};

}  // namespace

void NetworkRounds::Plan(Hosts down, Hosts up) {
  if (planner_.grid().hosts() == 1) return;
  const Crossing crossing = {down, up, bytes_, blocks_};
  const Segments segments(planner_, crossing);
  std::vector<Runs> levels;
  for (Interval hosts = {0, planner_.grid().hosts()}; hosts.size() > 1;) {
    const Runs& runs = levels.emplace_back(hosts, planner_.network().radix, segments);
    hosts = runs[runs.own()];
  }
  for (size_t i = 0; i < 2 * levels.size(); ++i) {
    const bool goes_down = i < levels.size();
    if ((goes_down ? down : up) == Hosts::kNone) continue;
    const Round round(segments, levels[goes_down ? i : 2 * levels.size() - 1 - i], goes_down,
                      crossing);
    if (!round.takes_part()) continue;
    const Exchange exchange(planner_, segments, round);
    planner_.PassTo(exchange.DistributionOf(/*sending=*/true, shares_.emplace_back()));
    const Distribution coming = exchange.DistributionOf(/*sending=*/false, shares_.emplace_back());
    exchange.Plan(coming.mine);
    // A host that gets nothing keeps what it has sent, which serves a broadcast's root.
    if (!coming.shares.empty()) planner_.Regard(coming);
  }
}

}  // namespace tutti::core
