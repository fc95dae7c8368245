#include "coll/ml/algorithms/neighbors.h"

#include <memory>
#include <span>
#include <vector>

#include "coll/ml/plan/bundle_plan.h"
#include "coll/ml/run/descriptor.h"
#include "coll/ml/run/level.h"

namespace tutti::core {
namespace {

// Sends first, so that peers can copy while this rank copies its own blocks.
void StartEdges(Fragment& fragment, Step& step, std::span<const Edge> outgoing,
                std::span<const Edge> incoming) {
  const Call& call = fragment.descriptor().call();
  for (const auto [peer, block] : outgoing)
    Peers(fragment).Send(step, peer, call.OutgoingBlock(block), Flow::kBothWays);
  for (const auto [from, to] : call.neighbors->to_self)
    step.Include(fragment.Copy(call.OutgoingBlock(from), call.receive.Block(to)));
  for (const auto [peer, block] : incoming)
    Peers(fragment).Receive(step, peer, call.receive.Block(block));
}

std::vector<Crossing> OwnCrossings(const Descriptor& descriptor) {
  const Call& call = descriptor.call();
  const LevelInfo& hosts = descriptor.path().levels.back();
  const int rank = descriptor.team().rank();
  std::vector<Crossing> crossings;
  const auto add = [&](int sender, int receiver, const Edge& edge, size_t bytes) {
    if (bytes == 0 || bytes > kMaxBundledBytes ||
        hosts.Member(hosts.member).Contains(descriptor.path().position_of[edge.peer]))
      return;
    crossings.push_back({sender, receiver, edge.block, static_cast<uint32_t>(bytes)});
  };
  for (const Edge& edge : call.neighbors->outgoing)
    add(rank, edge.peer, edge, call.OutgoingBlock(edge.block).size());
  for (const Edge& edge : call.neighbors->incoming)
    add(edge.peer, rank, edge, call.receive.Block(edge.block).size());
  return crossings;
}

template <class T>
Convertor MemoryOf(T* items, size_t count) {
  return {reinterpret_cast<std::byte*>(items), count * sizeof(T)};
}

Task SendCrossings(Peers peers, int to, std::vector<Crossing>& list) {
  size_t count = list.size();
  Step step(peers.scheduler());
  peers.Send(step, to, MemoryOf(&count, 1), Flow::kOneWay);
  peers.Send(step, to, MemoryOf(list.data(), count), Flow::kOneWay);
  co_await step;
}

Task AppendCrossings(Peers peers, int from, std::vector<Crossing>& list) {
  size_t count = 0;
  Step step(peers.scheduler());
  peers.Receive(step, from, MemoryOf(&count, 1));
  co_await step;
  if (!peers.fragment().descriptor().status().ok()) co_return;
  list.resize(list.size() + count);
  peers.Receive(step, from, MemoryOf(list.data() + list.size() - count, count));
  co_await step;
}

// The host's first rank collects the crossings of all, and hands them round.
Task MakeBundlePlan(Peers peers) {
  const Descriptor& descriptor = peers.fragment().descriptor();
  const LevelPath& path = descriptor.path();
  const Interval host = path.levels.back().Member(path.levels.back().member);
  std::vector<Crossing> crossings = OwnCrossings(descriptor);
  if (path.position == host.first) {
    for (int at = host.first + 1; at < host.end; ++at)
      co_await AppendCrossings(peers, path.rank_at[at], crossings);
    Step step(peers.scheduler());
    for (int at = host.first + 1; at < host.end; ++at)
      step.Include(SendCrossings(peers, path.rank_at[at], crossings));
    co_await step;
  } else {
    co_await SendCrossings(peers, path.rank_at[host.first], crossings);
    crossings.clear();
    co_await AppendCrossings(peers, path.rank_at[host.first], crossings);
  }
  if (!descriptor.status().ok()) co_return;
  descriptor.context().bundles = std::make_shared<const BundlePlan>(
      PlanBundles(path, *descriptor.call().neighbors, crossings));
}

using Bundles = std::span<const BundlePlan::Bundle>;

size_t BytesOf(Bundles bundles) {
  size_t bytes = 0;
  for (const BundlePlan::Bundle& bundle : bundles) bytes += bundle.bytes;
  return bytes;
}

// The bundles lie end to end from `at` on. Calls `function(bundle, memory)`.
template <class Function>
void ForEachBundle(Bundles bundles, std::byte* at, const Function& function) {
  for (const BundlePlan::Bundle& bundle : bundles) {
    function(bundle, Convertor(at, bundle.bytes));
    at += bundle.bytes;
  }
}

// Likewise `function(crossing, memory)`.
template <class Function>
void ForEachBundledBlock(Bundles bundles, std::byte* at, const Function& function) {
  for (const BundlePlan::Bundle& bundle : bundles) {
    for (const Crossing& crossing : bundle.blocks) {
      function(crossing, Convertor(at, crossing.bytes));
      at += crossing.bytes;
    }
  }
}

// Messages between two ranks match in order, so sends and receives both follow the order: direct,
// to the relay, between relays, from the relay.
Task ExchangeInBundles(Peers peers) {
  const Descriptor& descriptor = peers.fragment().descriptor();
  if (descriptor.context().bundles == nullptr) co_await MakeBundlePlan(peers);
  if (descriptor.context().bundles == nullptr) co_return;
  const BundlePlan::Direction& out = descriptor.context().bundles->out;
  const BundlePlan::Direction& in = descriptor.context().bundles->in;
  const Call& call = descriptor.call();
  const PooledBytes leaving = peers.fragment().Scratch(BytesOf(out.bundles));
  const PooledBytes coming = peers.fragment().Scratch(BytesOf(in.bundles));
  Step rest(peers.scheduler());
  Step collected(peers.scheduler());
  Step arrived(peers.scheduler());

  StartEdges(peers.fragment(), rest, out.direct, in.direct);
  for (const Edge& edge : out.relayed)
    peers.Send(rest, edge.peer, call.OutgoingBlock(edge.block), Flow::kBothWays);
  ForEachBundledBlock(out.bundles, leaving.data(), [&](auto& crossing, const Convertor& memory) {
    peers.Receive(collected, crossing.sender, memory);
  });
  ForEachBundle(in.bundles, coming.data(), [&](auto& bundle, const Convertor& memory) {
    peers.Receive(arrived, bundle.far_relay, memory);
  });
  for (const Edge& edge : in.relayed)
    peers.Receive(rest, edge.peer, call.receive.Block(edge.block));

  co_await collected;
  ForEachBundle(out.bundles, leaving.data(), [&](auto& bundle, const Convertor& memory) {
    peers.Send(rest, bundle.far_relay, memory, Flow::kBothWays);
  });
  co_await arrived;
  ForEachBundledBlock(in.bundles, coming.data(), [&](auto& crossing, const Convertor& memory) {
    peers.Send(rest, crossing.receiver, memory, Flow::kBothWays);
  });
  co_await rest;
}

}  // namespace

Task DirectToNeighbors(Fragment& fragment) {
  const Neighborhood& neighbors = *fragment.descriptor().call().neighbors;
  Step step(fragment.scheduler());
  StartEdges(fragment, step, neighbors.outgoing, neighbors.incoming);
  co_await step;
}

Task BundledToNeighbors(Fragment& fragment) {
  const Descriptor& descriptor = fragment.descriptor();
  if (!descriptor.persistent() || descriptor.team().shape().hosts == 1)
    return DirectToNeighbors(fragment);
  return ExchangeInBundles(Peers(fragment));
}

}  // namespace tutti::core
