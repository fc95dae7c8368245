#include "coll/ml/algorithms/alltoall.h"

#include "coll/ml/run/outbox.h"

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

}  // namespace tutti::core
