#include "coll/ml/plan/piece_plan.h"

#include <cassert>

namespace tutti::core {

PiecePlanner::PiecePlanner(PiecePlan& plan, Collective collective, const RankMap& map,
                           const HostGrid& grid, const NetworkPlan& network)
    : plan_(plan), collective_(collective), map_(map), grid_(grid), network_(network) {
  plan_.count = plan_.output_first = plan_.room = 0;
  plan_.input = {};
  plan_.gets_all = false;
}

Offsets PiecePlanner::blocks() const {
  if (!plan_.block_starts.empty()) return {.table = plan_.block_starts.data()};
  return {.step = key().bytes};
}

// A pass in which this rank does nothing is written over.
Pass& PiecePlanner::Append() {
  if (plan_.count != 0) {
    Pass& last = plan_.storage[plan_.count - 1];
    if (last.readers.empty() && last.sources.empty()) return last;
  }
  if (plan_.count == plan_.storage.size()) plan_.storage.emplace_back();
  return plan_.storage[plan_.count++];
}

Pass& PiecePlanner::AddPass() {
  assert(steps_ < Board::kSteps);
  Pass& pass = Append();
  pass.Begin(grid_, steps_++);
  return pass;
}

Pass& PiecePlanner::AddCrossing() {
  Pass& pass = Append();
  pass.BeginCrossing(grid_);
  return pass;
}

Pass& PiecePlanner::Redistribute(const Distribution& to) {
  Pass& pass = AddPass();
  pass.Offer(from_.mine, to);
  for (const Share& share : to.mine.empty() ? std::span<const Share>() : from_.shares) {
    const Extent theirs = from_.offsets.Of(share.units);
    const Extent wanted = Overlap(theirs, to.mine);
    if (wanted.empty()) continue;
    for (const Board::Peer& peer : share.ranks) pass.Expect(peer, theirs, wanted, wanted.first);
  }
  pass.Assemble(to.mine, to.exclusive ? 0 : turn());
  return pass;
}

void PiecePlanner::PassTo(const Distribution& to) {
  Pass& pass = Redistribute(to);
  if (pass.readers.empty() && pass.flags.empty() && to.mine == from_.mine) pass.sources.clear();
  from_ = to;
}

void PiecePlanner::End(const Distribution& to, bool gets_all) {
  Redistribute(to);
  plan_.output_first = to.mine.first;
  plan_.gets_all = gets_all && !to.mine.empty();
  End();
}

void PiecePlanner::End() {
  for (const Pass& pass : plan_.passes()) plan_.room += Board::RoomFor(pass.posted.size());
}

}  // namespace tutti::core
