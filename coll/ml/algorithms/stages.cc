#include "coll/ml/algorithms/stages.h"

#include "coll/ml/algorithms/pairwise.h"
#include "coll/ml/plan/collective_passes.h"
#include "coll/ml/run/operands.h"

namespace tutti::core {
namespace {

using enum Collective;

// A rank's two buffers must agree on the size of its block.
void CheckOwnBlock(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  if (call.in_place || call.send.type == nullptr ||
      (call.receive.type == nullptr && call.receive.blocks.empty()))
    return;
  const Team& team = fragment.descriptor().team();
  const size_t room =
      call.receive.blocks.empty() ? call.receive.Bytes() : call.receive.Block(team.rank()).size();
  if (call.send.Bytes() != room)
    fragment.FailMismatched(team.world_rank(), call.send.Bytes(), room);
}

// The fragment's windows on the buffers that a rank reads and writes.
struct Views {
  explicit Views(Fragment& fragment) {
    const Descriptor& descriptor = fragment.descriptor();
    const Call& call = descriptor.call();
    switch (call.collective) {
      case kBarrier:
        input.Show({&token, 1});
        output.Show({&token, 1});
        return;
      case kBcast:
      case kReduce:
      case kAllreduce:
        output.Show(fragment.Window(call.receive.Whole()));
        input.Show(call.collective == kBcast ? output.window()
                                             : fragment.Window(ReductionInput(call).Whole()));
        return;
      case kReduceScatterBlock:
      case kReduceScatter:
        shares = ReductionInput(call);
        input.ShowBlocks(fragment, shares);
        output.Show(fragment.Window(descriptor.ReductionShare()));
        return;
      case kScatter:
        input.ShowBlocks(fragment, call.send);
        if (!call.in_place) output.Show(fragment.Window(call.receive.Whole()));
        break;
      case kAlltoall:
        input.ShowBlocks(fragment, call.in_place ? call.receive : call.send);
        output.ShowBlocks(fragment, call.receive);
        break;
      default:
        input.Show(OwnBlock(fragment));
        output.ShowBlocks(fragment, call.receive);
    }
    CheckOwnBlock(fragment);
  }

  PackedView input;
  PackedView output;
  Buffer shares;
  std::byte token{};
};

[[gnu::noinline]] void MakePlan(const Descriptor& descriptor, PiecePlan& plan) {
  PiecePlanner planner(plan, descriptor.call().collective, descriptor.map(), descriptor.grid(),
                       descriptor.network());
  PlanPasses(planner);
}

LocalRef<PiecePlan> PlanFor(const Fragment& fragment, const Views& views) {
  const Descriptor& descriptor = fragment.descriptor();
  const Call& call = descriptor.call();
  const PieceKey key = {std::max<size_t>(fragment.piece().bytes, 1), descriptor.unit_bytes(),
                        IsRooted(call.collective) ? call.root : 0,
                        call.in_place && call.collective == kScatter};
  const PackedView& blocks = call.collective == kAllgatherv ? views.output : views.input;
  return descriptor.plans().Find(key, blocks.block_starts(),
                                 [&](PiecePlan& plan) { MakePlan(descriptor, plan); });
}

}  // namespace

[[gnu::hot]] Task RunPasses(Fragment& fragment) {
  HostStage& stage = fragment.stage();
  Views views(fragment);
  const LocalRef<PiecePlan> plan = PlanFor(fragment, views);
  co_await stage.Enter(plan->room, std::max(fragment.piece().bytes, plan->input.size()));
  if (stage.failed()) co_return;
  views.input.StartAt(plan->input.first);
  views.output.StartAt(plan->output_first);
  stage.Hold(views.input, plan->input);
  if (plan->gets_all) stage.WorkIn(views.output);
  const bool by_user = fragment.descriptor().has_user_operation();
  const Pass* const last = &plan->passes().back();
  for (const Pass* pass = plan->passes().data(); pass != last; ++pass) {
    if (pass->crosses_network) {
      co_await stage.Cross(*pass);
    } else {
      co_await stage.Collect(*pass);
    }
    if (by_user) co_await stage.CombineByUser();
    stage.AssembleAndHold();
  }
  co_await stage.Collect(*last);
  if (by_user) co_await stage.CombineByUser();
  stage.AssembleIn(views.output);
  co_await stage.sends();
}

}  // namespace tutti::core
