// A relay sorts the blocks of some senders for some receivers into a table, with a line for each
// receiver. Each receiver then reads its line from each of its relays.
#include "coll/ml/plan/collective_passes.h"
#include "coll/ml/plan/lanes.h"

namespace tutti::core {
namespace {

Extent Scaled(Interval units, size_t bytes) { return {units.first * bytes, units.end * bytes}; }

class AlltoallPlanner {
 public:
  explicit AlltoallPlanner(PiecePlanner& planner)
      : planner_(planner),
        grid_(planner.grid()),
        block_bytes_(planner.key().bytes),
        all_(Scaled({0, planner.map().rank_at.size()}, block_bytes_)) {
    planner_.Start({.mine = all_});
  }

  // Every rank is the relay of its own blocks.
  void Directly() {
    Pass& pass = PostTable({0, grid_.positions().size()}, {0, 1});
    for (int m = 0; m < grid_.positions().size(); ++m)
      ExpectLine(pass, m, {0, grid_.positions().size()}, {m, m + 1});
    End(pass);
  }

  // In each row, column c relays for the c-th run of the host's ranks.
  void ThroughRows() {
    const Distribution relays = grid_.row_slices.Even(all_.size(), grid_.width(), block_bytes_);
    const auto members_in = [&](Extent bytes) {
      return Interval{static_cast<int>(bytes.first / block_bytes_),
                      static_cast<int>(bytes.end / block_bytes_)};
    };
    const Interval own_row = grid_.rows()[grid_.row()];
    Sort(relays, grid_.Members(own_row));
    Pass& pass = PostTable(members_in(relays.mine), own_row);
    const size_t column = grid_.member() * block_bytes_ / relays.offsets.step;
    for (const Interval& row : grid_.rows())
      ExpectLine(pass, row.first + static_cast<int>(column), members_in(relays.offsets.Of(column)),
                 row);
    End(pass);
  }

  // A lane relays for a slice of the ranks of each host that it serves, and swaps those lines for
  // the ones of that slice here.
  void ThroughLanes() {
    const Lanes lanes = LanesOf(grid_.host());
    std::vector<Share> shares(lanes.size());
    Distribution relays = {shares, {}, {}, true, grid_.everyone.distant};
    for (int i = 0; i < lanes.size(); ++i) {
      const Lanes::Lane lane = lanes.At(i);
      const Interval hosts = lanes.RunsOf(lane.group);
      const Interval receivers = {ReceiversOn(hosts.first, lane.slice).first,
                                  ReceiversOn(hosts.end - 1, lane.slice).end};
      shares[i] = {Scaled(receivers, block_bytes_),
                   grid_.members().subspan(lanes.MemberAt(lane), 1)};
      if (lanes.MemberAt(lane) == grid_.member()) relays.mine = shares[i].units;
    }
    Sort(relays, grid_.members());
    const Lanes::Lane own = lanes.LaneOf(grid_.member());
    if (own.group >= 0) Swap(lanes.RunsOf(own.group), own.slice, lanes.MembersOf(own.slice));
    Pass& pass = own.group >= 0
                     ? PostTable(lanes.MembersOf(own.slice), PositionsOn(lanes.RunsOf(own.group)))
                     : planner_.AddPass();
    const int slice = lanes.SliceFor(grid_.member());
    for (int group = 0; group < lanes.groups(); ++group)
      ExpectLine(pass, lanes.MemberAt({group, slice}), lanes.MembersOf(slice),
                 PositionsOn(lanes.RunsOf(group)));
    End(pass);
  }

 private:
  Lanes LanesOf(int host) const { return {grid_, planner_.network(), host, grid_.hosts()}; }
  Interval PositionsOn(Interval hosts) const {
    return {grid_.StartOf(hosts.first), grid_.StartOf(hosts.end)};
  }
  Interval ReceiversOn(int host, int slice) const {
    const Interval members = LanesOf(host).MembersOf(slice);
    return {grid_.StartOf(host) + members.first, grid_.StartOf(host) + members.end};
  }

  // A receiver's line then lies where its number says, in a table for all of them.
  void Sort(const Distribution& relays, std::span<const Board::Peer> senders) {
    Pass& pass = planner_.AddPass();
    pass.Offer(all_, relays);
    if (relays.mine.empty()) return;
    for (size_t i = 0; i < senders.size(); ++i)
      pass.Expect(senders[i], all_, relays.mine, i * relays.mine.size());
    pass.lines = relays.mine.size() / block_bytes_;
    pass.Assemble({relays.mine.first * senders.size(), relays.mine.end * senders.size()});
  }

  void Swap(Interval hosts, int slice, Interval receivers) {
    Pass& pass = planner_.AddCrossing();
    const auto rank_on = [&](int host) {
      return planner_.map().world_rank_at[LanesOf(host).PositionFor(grid_.host(), slice)];
    };
    const auto lines_for = [&](int host) {
      return Scaled(ReceiversOn(host, slice), grid_.members().size() * block_bytes_);
    };
    for (int turn = 0; turn < hosts.size(); ++turn) {
      const int host = InTurn(hosts, turn, grid_.host());
      if (host != grid_.host()) pass.readers.push_back({nullptr, rank_on(host), lines_for(host)});
    }
    for (int host = hosts.first; host < hosts.end; ++host) {
      const Extent place = Scaled(grid_.PositionsOf(host), receivers.size() * block_bytes_);
      const Extent lines = host == grid_.host() ? lines_for(host) : place;
      pass.ExpectMessage(rank_on(host), lines, place.first);
    }
    pass.lines = receivers.size();
    pass.Assemble(Scaled(receivers, PositionsOn(hosts).size() * block_bytes_));
  }

  // `receivers` are members, and `senders` positions.
  Pass& PostTable(Interval receivers, Interval senders) {
    Pass& pass = planner_.AddPass();
    const size_t line_bytes = senders.size() * block_bytes_;
    pass.Offer(Scaled(receivers, line_bytes), grid_.each.By({.step = line_bytes}));
    return pass;
  }
  void ExpectLine(Pass& pass, int relay, Interval receivers, Interval senders) const {
    const size_t line_bytes = senders.size() * block_bytes_;
    pass.Expect(grid_.members()[relay], Scaled(receivers, line_bytes),
                Scaled({grid_.member(), grid_.member() + 1}, line_bytes),
                senders.first * block_bytes_);
  }
  void End(Pass& pass) {
    pass.Assemble(all_, planner_.turn());
    planner_.End();
  }

  PiecePlanner& planner_;
  const HostGrid& grid_;
  size_t block_bytes_;
  Extent all_;
};

}  // namespace

void PlanAlltoall(PiecePlanner& planner) {
  AlltoallPlanner alltoall(planner);
  if (planner.grid().hosts() > 1) return alltoall.ThroughLanes();
  // Rows save each rank the finding of most posts, and cost it one more copy of its blocks.
  if (planner.grid().WantsRows(0) && 2 * planner.key().bytes < kPostBytes)
    return alltoall.ThroughRows();
  alltoall.Directly();
}

}  // namespace tutti::core
