#include "coll/ml/algorithms/pairwise.h"

namespace tutti::core {
namespace {

// Their sends start together, before their receives.
constexpr int kDistancesAtOnce = 8;

bool IsAlltoall(const Call& call) {
  return call.collective == Collective::kAlltoall || call.collective == Collective::kAlltoallv;
}

// At one distance all ranks send to different ones, so no link gets more than its share.
[[gnu::hot, gnu::flatten]] void StartDistances(Peers peers, Step& step, int first, int end) {
  Fragment& fragment = peers.fragment();
  const Call& call = fragment.descriptor().call();
  const auto block_for = [&](int rank) {
    return IsAlltoall(call) ? fragment.Window(call.send.Block(rank)) : OwnBlock(fragment);
  };
  const auto room_for = [&](int rank) { return fragment.Window(call.receive.Block(rank)); };
  for (int distance = first; distance < end; ++distance)
    peers.Send(step, peers.After(distance), block_for(peers.After(distance)), Flow::kBothWays);
  if (first == 1 && !call.in_place)
    step.Include(fragment.Copy(block_for(peers.rank()), room_for(peers.rank())));
  for (int distance = first; distance < end; ++distance)
    peers.Receive(step, peers.Before(distance), room_for(peers.Before(distance)));
}

Task Shift(Peers peers) {
  Step step(peers.scheduler());
  for (int first = 1; first < peers.size(); first += kDistancesAtOnce) {
    co_await step.AtMost(kTransfersAtOnce);
    StartDistances(peers, step, first, std::min(first + kDistancesAtOnce, peers.size()));
  }
  co_await step;
}

// A block is overwritten while it is being sent, so a copy is sent.
Task Swap(Peers peers, int peer, Convertor block) {
  const PooledBytes copy = peers.fragment().Scratch(block.size());
  block.Pack(0, {copy.data(), block.size()});
  Step step(peers.scheduler());
  peers.Send(step, peer, {copy.data(), block.size()}, Flow::kBothWays);
  peers.Receive(step, peer, block);
  co_await step;
}

}  // namespace

Convertor OwnBlock(const Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const int rank = fragment.descriptor().team().rank();
  return fragment.Window(call.in_place ? call.receive.Block(rank) : call.send.Whole());
}

Task PairwiseExchange(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  return call.in_place && IsAlltoall(call) ? SwapInPlace(Peers(fragment), 1)
                                           : Shift(Peers(fragment));
}

// In each round everybody has a different partner, and is that partner's partner. A program that
// works in place is short of memory, so only a few MiB of copies exist at once.
Task SwapInPlace(Peers peers, size_t least_bytes) {
  constexpr size_t kBytesAtOnce = 4 << 20;
  Fragment& fragment = peers.fragment();
  const size_t at_once =
      kBytesAtOnce / std::max<size_t>(fragment.piece().bytes, kBytesAtOnce / kTransfersAtOnce);
  Step step(peers.scheduler());
  for (int round = 0; round < peers.size(); ++round) {
    const int peer = (round - peers.rank() + peers.size()) % peers.size();
    const Convertor block = fragment.Window(fragment.descriptor().call().receive.Block(peer));
    if (peer != peers.rank() && block.size() >= least_bytes) step.Include(Swap(peers, peer, block));
    co_await step.AtMost(static_cast<int>(at_once));
  }
  co_await step;
}

}  // namespace tutti::core
