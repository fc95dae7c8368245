#include "coll/ml/algorithms/sliced_alltoall.h"

#include "coll/ml/run/slice_exchange.h"

namespace tutti::core {
namespace {

// Both buffers have a row for each slice that the rank holds, with a block from each rank of its
// subgroup in `held`, and from each rank of the whole group in `merged`.
Task MergeRows(SliceExchange& exchange, const SlicePlan::Stage& stage, const std::byte* held,
               std::byte* merged) {
  const size_t block_bytes = exchange.fragment().piece().bytes;
  const auto row_bytes = [block_bytes](Interval ranks) { return ranks.size() * block_bytes; };
  const auto bytes_of = [&](const SlicePlan::Link& link) {
    return link.slices.size() * row_bytes(link.subgroup);
  };
  const auto held_part = [&](const SlicePlan::Link& link) {
    return held + (link.slices.first - stage.before.first) * row_bytes(stage.subgroup);
  };

  exchange.fragment().EnterLevel(stage.scope);
  for (size_t i = 0; i < stage.outgoing.size(); ++i) {
    const SlicePlan::Link& link = stage.InTurn(stage.outgoing, i);
    if (!exchange.IsOwn(link)) exchange.Send(link, held_part(link), bytes_of(link));
  }
  const Inbox inbox(exchange.fragment(), stage.incoming.size());
  Step step(exchange.scheduler());
  for (size_t i = 0; i < stage.incoming.size(); ++i) {
    const SlicePlan::Link& link = stage.incoming[i];
    if (!exchange.IsOwn(link)) exchange.ReceiveInPlace(step, link, bytes_of(link), inbox[i]);
  }
  co_await step;
  for (size_t i = 0; i < stage.incoming.size(); ++i) {
    const SlicePlan::Link& link = stage.incoming[i];
    const std::byte* row = exchange.IsOwn(link) ? held_part(link) : inbox[i].data();
    std::byte* column = merged + row_bytes({stage.group.first, link.subgroup.first});
    for (int slice = link.slices.first; slice < link.slices.end; ++slice) {
      CopyBytes(column + (slice - stage.after.first) * row_bytes(stage.group), row,
                row_bytes(link.subgroup));
      row += row_bytes(link.subgroup);
    }
  }
}

}  // namespace

Task SlicedAlltoall(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const size_t block_bytes = fragment.piece().bytes;
  SliceExchange exchange(fragment);
  co_await Fragment::LeaveStartCall(exchange.slices() * block_bytes);
  std::byte* held = exchange.Allocate(0, exchange.slices() * block_bytes);
  for (int slice = 0; slice < exchange.slices(); ++slice) {
    co_await fragment.Copy(exchange.BlockOf(call.in_place ? call.receive : call.send, slice),
                           {held + slice * block_bytes, block_bytes});
  }
  for (size_t i = 0; i < exchange.stages().size(); ++i) {
    const SlicePlan::Stage& stage = exchange.stages()[i];
    std::byte* merged =
        exchange.Allocate(i + 1, block_bytes * stage.after.size() * stage.group.size());
    co_await MergeRows(exchange, stage, held, merged);
    held = merged;
  }
  for (int position = 0; position < exchange.slices(); ++position) {
    const int rank = fragment.descriptor().path().rank_at[position];
    co_await fragment.Copy({held, block_bytes}, fragment.Window(call.receive.Block(rank)));
    held += block_bytes;
  }
  co_await exchange.sends();
}

}  // namespace tutti::core
