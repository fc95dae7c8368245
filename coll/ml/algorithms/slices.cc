#include "coll/ml/algorithms/slices.h"

#include "coll/ml/algorithms/allgather.h"
#include "coll/ml/run/composition.h"
#include "coll/ml/run/slice_exchange.h"

namespace tutti::core {
namespace {

using Link = SlicePlan::Link;
using Stage = SlicePlan::Stage;

// Where each slice starts when all lie end to end.
class SliceOffsets {
 public:
  // Of one message, cut evenly: at cache lines, unless that would split an element.
  SliceOffsets(const SliceExchange& exchange, size_t bytes)
      : bytes_(bytes), slices_(exchange.slices()) {
    const size_t unit = exchange.fragment().descriptor().unit_bytes();
    grain_ = kCacheLine % unit == 0 ? kCacheLine : unit;
    grains_ = (bytes + grain_ - 1) / grain_;
  }

  // Of the fragment's windows on the blocks of `buffer`.
  SliceOffsets(const SliceExchange& exchange, const Buffer& buffer)
      : slices_(exchange.slices()),
        table_(exchange.fragment().Scratch((slices_ + 1) * sizeof(size_t))) {
    table()[0] = 0;
    for (int i = 0; i < exchange.slices(); ++i) {
      table()[i + 1] = table()[i] + exchange.BlockOf(buffer, i).size();
    }
  }

  size_t At(int slice) const {
    if (table_.data() != nullptr) return table()[slice];
    return std::min(slice * grains_ / slices_ * grain_, bytes_);
  }
  size_t Bytes(Interval slices) const { return At(slices.end) - At(slices.first); }
  // Of `part`, in a buffer that holds `whole`.
  size_t Within(Interval whole, Interval part) const { return Bytes({whole.first, part.first}); }

 private:
  size_t* table() const { return reinterpret_cast<size_t*>(table_.data()); }

  size_t bytes_ = 0;
  size_t slices_;
  size_t grain_ = 0;
  size_t grains_ = 0;
  PooledBytes table_;
};

// Sends each peer of the stage its part of `held`. With `copies`, each goes from there.
void SendUp(SliceExchange& exchange, const SliceOffsets& offsets, const Stage& stage,
            const std::byte* held, std::byte* copies) {
  for (size_t i = 0; i < stage.outgoing.size(); ++i) {
    const Link& link = stage.InTurn(stage.outgoing, i);
    if (exchange.IsOwn(link)) continue;
    const size_t at = offsets.Within(stage.before, link.slices);
    const size_t bytes = offsets.Bytes(link.slices);
    if (copies != nullptr) CopyBytes(copies + at, held + at, bytes);
    exchange.Send(link, (copies != nullptr ? copies : held) + at, bytes);
  }
}

// result = the stage's incoming parts, combined one subgroup after another. Where the order is free
// a rank begins with its own, which needs no copy, and ranks do not all read one peer at once.
Task CombineIncoming(SliceExchange& exchange, const SliceOffsets& offsets, const Stage& stage,
                     const std::byte* held, std::byte* result) {
  const std::vector<Link>& links = stage.incoming;
  if (links.empty()) co_return;
  const bool commutes = exchange.fragment().descriptor().call().operation->commutative();
  const size_t first =
      commutes ? std::ranges::find(links, stage.subgroup, &Link::subgroup) - links.begin() : 0;
  Step step(exchange.scheduler());
  const std::byte* left = result;
  for (size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[(first + i) % links.size()];
    const size_t at = offsets.Within(stage.after, link.slices);
    const size_t bytes = offsets.Bytes(link.slices);
    const bool is_first = link.subgroup == links[first].subgroup;
    if (!exchange.IsOwn(link)) {
      is_first ? exchange.Receive(step, link, {result + at, bytes})
               : exchange.ReceiveAndCombine(step, link, {left + at, result + at, bytes});
    } else if (const std::byte* own = held + offsets.Within(stage.before, link.slices); !is_first) {
      step.Include(exchange.fragment().Combine(left + at, own, result + at, bytes));
    } else if (link.slices == stage.after) {
      left = own;
    } else {
      CopyBytes(result + at, own, bytes);
    }
    if (link.slices.end != stage.after.end) continue;
    co_await step;
    if (!is_first) left = result;
  }
  if (left != result)
    CopyBytes(result, left, offsets.Bytes(stage.after));  // Nobody else had a part.
}

// On entry `held` is all of the input, and on return the slices that this rank has reduced.
// `is_private`: the input is not in the outbox.
Task ReduceUp(SliceExchange& exchange, const SliceOffsets& offsets, const std::byte*& held,
              bool is_private) {
  const std::span<const Stage> stages = exchange.stages();
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    exchange.fragment().EnterLevel(stage.scope);
    const bool copies = i == 0 && is_private &&
                        exchange.fragment().descriptor().choice().route != Route::kSingleCopy;
    SendUp(exchange, offsets, stage, held,
           copies ? exchange.Publish(0, offsets.Bytes(stage.before)) : nullptr);
    // The last result goes back down through the last stage.
    std::byte* result =
        exchange.Allocate(std::min(i + 1, stages.size() - 1), offsets.Bytes(stage.after));
    co_await CombineIncoming(exchange, offsets, stage, held, result);
    held = result;
  }
}

// Only the subgroups that hold `root` need the data, unless that is kNoRoot.
bool Needs(Interval subgroup, int root) { return root == kNoRoot || subgroup.Contains(root); }

void SendDown(SliceExchange& exchange, const SliceOffsets& offsets, const Stage& stage,
              const std::byte* held, int root) {
  exchange.fragment().EnterLevel(stage.scope);
  for (size_t i = 0; i < stage.incoming.size(); ++i) {
    const Link& link = stage.InTurn(stage.incoming, i);
    if (exchange.IsOwn(link) || !Needs(link.subgroup, root)) continue;
    exchange.Send(link, held + offsets.Within(stage.after, link.slices),
                  offsets.Bytes(link.slices));
  }
}

// Takes the stages from the top down to `last`, in which the slices arrive at `output` if that is
// not null. On return `held` is what this rank then has.
Task GatherDown(SliceExchange& exchange, const SliceOffsets& offsets, const std::byte*& held,
                int root, size_t last, std::byte* output) {
  Step step(exchange.scheduler());
  for (size_t i = exchange.stages().size(); i-- > last;) {
    const Stage& stage = exchange.stages()[i];
    SendDown(exchange, offsets, stage, held, root);
    if (!Needs(stage.subgroup, root)) break;
    std::byte* wider = i == 0 ? output : exchange.Allocate(i - 1, offsets.Bytes(stage.before));
    for (const Link& link : stage.outgoing) {
      const Convertor part(wider + offsets.Within(stage.before, link.slices),
                           offsets.Bytes(link.slices));
      if (exchange.IsOwn(link)) {
        part.CopyFrom({held + offsets.Within(stage.after, link.slices), part.size()});
      } else {
        exchange.Receive(step, link, part);
      }
    }
    co_await step;
    held = wider;
  }
}

Task ReduceAndGather(Fragment& fragment, Operands data, int root) {
  co_await Fragment::LeaveStartCall(data.bytes);
  SliceExchange exchange(fragment);
  const SliceOffsets offsets(exchange, data.bytes);
  const std::byte* held = data.input;
  co_await ReduceUp(exchange, offsets, held, /*is_private=*/true);
  co_await GatherDown(exchange, offsets, held, root, /*last=*/0, data.output);
  co_await exchange.sends();
}

}  // namespace

Task SlicedAllreduce(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  return OnOperands(fragment, fragment.Window(ReductionInput(call).Whole()),
                    fragment.Window(call.receive.Whole()), [&fragment](const Operands& data) {
                      return ReduceAndGather(fragment, data, kNoRoot);
                    });
}

Task SlicedReduce(Fragment& fragment) {
  const Call& call = fragment.descriptor().call();
  const int root = fragment.descriptor().path().position_of[call.root];
  return OnOperands(
      fragment, fragment.Window(ReductionInput(call).Whole()), OutputAtRoot(fragment),
      [&fragment, root](const Operands& data) { return ReduceAndGather(fragment, data, root); });
}

Task SlicedReduceScatter(Fragment& fragment) {
  const Buffer input = ReductionInput(fragment.descriptor().call());
  SliceExchange exchange(fragment);
  co_await Fragment::LeaveStartCall(exchange.slices() * fragment.piece().bytes);
  const SliceOffsets offsets(exchange, input);
  std::byte* packed = exchange.Allocate(0, offsets.At(exchange.slices()));
  for (int slice = 0; slice < exchange.slices(); ++slice) {
    const Convertor block = exchange.BlockOf(input, slice);
    block.Pack(0, {packed + offsets.At(slice), block.size()});
  }
  const std::byte* held = packed;
  co_await ReduceUp(exchange, offsets, held, /*is_private=*/false);
  const Convertor share = fragment.Window(fragment.descriptor().ReductionShare());
  share.Unpack(0, {held, share.size()});
  co_await exchange.sends();
}

Task SlicedAllgather(Fragment& fragment) {
  const Buffer& result = fragment.descriptor().call().receive;
  co_await Fragment::LeaveStartCall(fragment.piece().bytes);
  SliceExchange exchange(fragment);
  const SliceOffsets offsets(exchange, result);
  const size_t top = exchange.stages().size() - 1;
  const size_t own_bytes = offsets.Bytes(exchange.stages()[top].after);
  std::byte* own = exchange.Allocate(top, own_bytes);
  co_await fragment.Copy(OwnBlock(fragment), {own, own_bytes});
  const std::byte* held = own;
  co_await GatherDown(exchange, offsets, held, kNoRoot, /*last=*/1, nullptr);

  // The last stage's blocks are not adjacent in the result, so they are unpacked one by one.
  const Stage& stage = exchange.stages().front();
  SendDown(exchange, offsets, stage, held, kNoRoot);
  {
    const Inbox inbox(fragment, stage.outgoing.size());
    Step step(fragment.scheduler());
    for (size_t i = 0; i < stage.outgoing.size(); ++i) {
      const Link& link = stage.outgoing[i];
      if (!exchange.IsOwn(link))
        exchange.ReceiveInPlace(step, link, offsets.Bytes(link.slices), inbox[i]);
    }
    co_await step;
    for (size_t i = 0; i < stage.outgoing.size(); ++i) {
      const Link& link = stage.outgoing[i];
      const std::byte* part =
          exchange.IsOwn(link) ? held + offsets.Within(stage.after, link.slices) : inbox[i].data();
      for (int slice = link.slices.first; slice < link.slices.end; ++slice) {
        const Convertor block = exchange.BlockOf(result, slice);
        block.Unpack(0, {part, block.size()});
        part += block.size();
      }
    }
  }
  co_await exchange.sends();
}

}  // namespace tutti::core
