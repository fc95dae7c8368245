#include "coll/ml/algorithms/alltoall.h"

#include "coll/ml/run/outbox.h"
#include "coll/ml/run/packed_blocks.h"

namespace tutti::core {
namespace {

// In place, a block is overwritten while it is being sent, so a copy is sent.
[[gnu::noinline]] Task SwapInPlace(Peers peers, int peer, Convertor block) {
  const PooledBytes copy = peers.fragment().Scratch(block.size());
  block.Pack(0, {copy.data(), block.size()});
  Step step(peers.scheduler());
  peers.Send(step, peer, {copy.data(), block.size()}, Flow::kBothWays);
  peers.Receive(step, peer, block);
  co_await step;
}

// A rank's row holds a block for, or later from, each position of the tree.
Convertor Cells(const PackedBlocks& rows, int row, Interval columns, size_t block_bytes) {
  return rows.At(row).Slice(columns.first * block_bytes,
                            (columns.end - columns.first) * block_bytes);
}

// Sends the cells of our rows that are for `member`'s ranks. What it has for ours comes by its
// rows, and takes their place transposed.
Task SwapCells(Level level, const PackedBlocks& rows, int member) {
  const size_t block_bytes = level.fragment().piece().bytes;
  const Interval ours = level.Under(level.rank(), 1);
  const Interval theirs = level.Under(member, 1);
  const PackedBlocks leaving(level.fragment(), ours, (theirs.end - theirs.first) * block_bytes);
  const PackedBlocks coming(level.fragment(), theirs, (ours.end - ours.first) * block_bytes);
  for (int row = ours.first; row < ours.end; ++row) {
    leaving.At(row).CopyFrom(Cells(rows, row, theirs, block_bytes));
  }
  if (member != level.rank()) {
    Step step(level.scheduler());
    level.Send(step, member, leaving.Run(ours), Flow::kBothWays);
    level.Receive(step, member, coming.Run(theirs));
    co_await step;
  }
  const PackedBlocks& arrived = member == level.rank() ? leaving : coming;
  for (int row = ours.first; row < ours.end; ++row) {
    const Interval cell = {row - ours.first, row - ours.first + 1};
    for (int from = theirs.first; from < theirs.end; ++from) {
      Cells(rows, row, {from, from + 1}, block_bytes)
          .CopyFrom(Cells(arrived, from, cell, block_bytes));
    }
  }
}

// In each round everybody has a different partner, and is that partner's partner.
int PartnerIn(int round, int rank, int size) {
  return round >= rank ? round - rank : round - rank + size;
}

[[gnu::hot, gnu::flatten]] void StartRounds(Peers peers, Step& step, int first, int end) {
  Fragment& fragment = peers.fragment();
  const Call& call = fragment.descriptor().call();
  const int rank = peers.rank();
  const int ranks = peers.size();
  const auto block = [&](const Buffer& buffer, int peer) {
    return fragment.Window(buffer.Block(peer));
  };
  const auto for_each_partner = [&](const auto& start) {
    for (int round = first; round < end; ++round) {
      if (const int peer = PartnerIn(round, rank, ranks); peer != rank) start(peer);
    }
  };
  if (call.in_place) {
    return for_each_partner(
        [&](int peer) { step.Include(SwapInPlace(peers, peer, block(call.receive, peer))); });
  }
  for_each_partner(
      [&](int peer) { peers.Send(step, peer, block(call.send, peer), Flow::kBothWays); });
  if (first == 0) step.Include(fragment.Copy(block(call.send, rank), block(call.receive, rank)));
  for_each_partner([&](int peer) { peers.Receive(step, peer, block(call.receive, peer)); });
}

Task AlltoallThroughLevels(Level level, const PackedBlocks& rows) {
  if (!level.is_top()) {
    co_await GatherBlocks(level, rows);
    if (level.rank() == level.root()) co_await AlltoallThroughLevels(level.Above(), rows);
    co_return co_await ScatterBlocks(level, rows);
  }
  Step step(level.scheduler());
  for (int round = 0; round < level.size(); ++round) {
    step.Include(SwapCells(level, rows, PartnerIn(round, level.rank(), level.size())));
    co_await step.AtMost(kRoundsAtOnce);
  }
  co_await step;
}

}  // namespace

Task PairwiseAlltoall(Fragment& fragment) {
  const Peers peers(fragment);
  Step step(fragment.scheduler());
  for (int first = 0; first < peers.size(); first += kRoundsAtOnce) {
    co_await step.AtMost(kTransfersAtOnce);
    StartRounds(peers, step, first, std::min(first + kRoundsAtOnce, peers.size()));
  }
  co_await step;
}

Task DirectAlltoall(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const Buffer& input = call.in_place ? call.receive : call.send;
  const Peers peers(fragment);
  const size_t bytes = fragment.piece().bytes;
  co_await Fragment::LeaveStartCall(peers.size() * bytes);
  Outbox outbox(fragment);
  std::byte* copies = outbox.Publish(peers.size() * bytes);
  if (copies == nullptr) copies = outbox.Scratch(peers.size() * bytes);
  Step step(fragment.scheduler());
  for (int distance = 1; distance < peers.size(); ++distance) {
    const int to = peers.After(distance);
    const Convertor block = fragment.Window(input.Block(to));
    block.Pack(0, {copies + distance * bytes, block.size()});
    peers.Send(outbox.sends(), to, {copies + distance * bytes, block.size()}, Flow::kBothWays);
  }
  if (!call.in_place) {
    step.Include(fragment.Copy(fragment.Window(input.Block(peers.rank())),
                               fragment.Window(call.receive.Block(peers.rank()))));
  }
  for (int distance = 1; distance < peers.size(); ++distance) {
    const int from = peers.Before(distance);
    peers.Receive(step, from, fragment.Window(call.receive.Block(from)));
  }
  co_await step;
  co_await outbox.sends();
}

Task AggregateAlltoall(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const LevelPath& path = fragment.descriptor().path();
  const int ranks = fragment.descriptor().team().size();
  const size_t block_bytes = fragment.piece().bytes;
  const LevelInfo& top = path.levels.back();
  const PackedBlocks rows(fragment, top.Member(top.member), ranks * block_bytes);
  const auto my_cell = [&](int rank) {
    const int column = path.position_of[rank];
    return Cells(rows, path.position, {column, column + 1}, block_bytes);
  };
  const Buffer& input = call.in_place ? call.receive : call.send;
  for (int rank = 0; rank < ranks; ++rank) {
    co_await fragment.Copy(fragment.Window(input.Block(rank)), my_cell(rank));
  }
  co_await AlltoallThroughLevels(Level::Innermost(fragment, kNoRoot), rows);
  for (int rank = 0; rank < ranks; ++rank) {
    co_await fragment.Copy(my_cell(rank), fragment.Window(call.receive.Block(rank)));
  }
}

}  // namespace tutti::core
