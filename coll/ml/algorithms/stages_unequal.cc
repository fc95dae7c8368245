#include "absl/container/inlined_vector.h"
#include "coll/ml/algorithms/pairwise.h"
#include "coll/ml/algorithms/parcels.h"
#include "coll/ml/algorithms/stages.h"
#include "coll/ml/plan/lanes.h"

namespace tutti::core {
namespace {

constexpr Extent kAnySize = Pass::kAnySize;

bool Meet(Interval a, Interval b) { return a.first < b.end && b.first < a.end; }

// Who has a block for whom, by position.
class OwnBlocks {
 public:
  explicit OwnBlocks(const Descriptor& descriptor)
      : call_(descriptor.call()),
        map_(descriptor.map()),
        limit_(descriptor.network().merged_bytes) {
    const Interval all = {0, descriptor.team().size()};
    const Interval root = {map_.position_of[call_.root], map_.position_of[call_.root] + 1};
    senders = call_.collective == Collective::kScatterv ? root : all;
    receivers = call_.collective == Collective::kGatherv ? root : all;
  }

  int own() const { return map_.position; }
  bool is_rooted() const { return IsRooted(call_.collective); }
  bool swaps() const { return call_.in_place && !is_rooted(); }
  bool sends() const { return senders.Contains(own()); }
  // The root of a scatter waits for nobody.
  bool receives() const {
    return receivers.Contains(own()) && senders != Interval{own(), own() + 1};
  }
  Convertor To(int position) const {
    return BlockOf(swaps() ? call_.receive : call_.send, position);
  }
  Convertor From(int position) const { return BlockOf(call_.receive, position); }
  int WorldRankAt(int position) const { return map_.world_rank_at[position]; }

  // Fills `outgoing`, with a bin for each receiver. It starts at the next host or rank, or all
  // would send to the same one at once.
  [[gnu::flatten]] void ListOutgoing(HostStage& stage) {
    if (!sends()) return;
    const std::span all = stage.ScratchArray<LooseParcel>(receivers.size());
    const std::span sizes = (swaps() ? call_.receive : call_.send).blocks;
    size_t count = 0;
    const HostGrid& grid = stage.grid();
    int to = receivers.first +
             (own() + (grid.hosts() == 1 ? 1 : grid.positions().size())) % receivers.size();
    for (int left = receivers.size(); left != 0;
         --left, to = to + 1 == receivers.end ? receivers.first : to + 1) {
      if (to == own() || (!sizes.empty() && sizes[map_.RankAt(to)].count == 0)) continue;
      const Convertor block = To(to);
      if (block.size() == 0) continue;
      const bool is_direct = block.size() > limit_;
      any_is_direct |= is_direct;
      all[count++] = {
          {own(), to, is_direct ? Parcel::kDirect : static_cast<uint32_t>(block.size())},
          static_cast<uint32_t>(to - receivers.first),
          block};
    }
    outgoing = all.first(count);
    if (any_is_direct && !swaps()) unsent_ = outgoing;
  }

  void SendDirectBlocks(Fragment& fragment, Step& step, size_t most = SIZE_MAX) {
    const Flow flow = receivers.size() == 1 ? Flow::kOneWay : Flow::kBothWays;
    for (; most != 0 && !unsent_.empty(); unsent_ = unsent_.subspan(1)) {
      const auto& [label, bin, block] = unsent_.front();
      if (label.bytes != Parcel::kDirect) continue;
      fragment.Send(step, WorldRankAt(label.receiver), block, flow);
      --most;
    }
  }

  Interval senders;
  Interval receivers;
  std::span<LooseParcel> outgoing;  // To the others.
  bool any_is_direct = false;

 private:
  Convertor BlockOf(const Buffer& buffer, int position) const {
    return buffer.blocks.empty() ? buffer.Whole() : buffer.Block(map_.RankAt(position));
  }

  const Call& call_;
  const RankMap& map_;
  size_t limit_;
  std::span<const LooseParcel> unsent_;
};

Pass& OfferParcels(HostStage& stage, std::span<const std::byte> sorted,
                   std::span<const Share> readers) {
  Pass& pass = stage.NextPass();
  stage.Hold(sorted.data());
  pass.Offer({0, sorted.size()},
             {readers, {0, sorted.size()}, {}, false, stage.grid().everyone.distant});
  return pass;
}

// All read all posts, since a receiver may have room for a block that turns out empty. So only the
// post's size differs from call to call.
Pass& PassAmongAll(HostStage& stage, std::span<const std::byte> sorted) {
  const auto make = [&grid = stage.grid()](PiecePlan& plan) {
    Pass& pass = plan.storage.emplace_back();
    pass.Begin(grid, 0);
    pass.Offer(kAnySize, grid.everyone.Whole(kAnySize.end));
    for (const Board::Peer& peer : grid.members()) {
      if (peer.rank != pass.own_rank) pass.Expect(peer, kAnySize, kAnySize, 0);
    }
  };
  Pass& pass = stage.NextPass();
  pass = stage.fragment().descriptor().plans().Find({}, {}, make)->storage.back();
  pass.posted = {0, sorted.size()};
  stage.Hold(sorted.data());
  return pass;
}

// Receivers read the senders' posts. With a root, ranks without a block take no part.
Pass& PassWithinHost(HostStage& stage, const OwnBlocks& blocks) {
  const std::span members = stage.grid().members();
  const std::span sorted = blocks.sends()
                               ? SortParcels(stage, blocks.receivers.size(), blocks.outgoing)
                               : std::span<const std::byte>();
  if (!blocks.is_rooted()) return PassAmongAll(stage, sorted);
  const std::span readers = stage.ScratchArray<Share>(blocks.outgoing.size());
  for (size_t i = 0; i < readers.size(); ++i)
    readers[i] = {{0, 1}, members.subspan(blocks.outgoing[i].label.receiver, 1)};
  Pass& pass = OfferParcels(stage, sorted, readers);
  for (int from = blocks.senders.first; blocks.receives() && from < blocks.senders.end; ++from) {
    if (from != blocks.own() && blocks.From(from).size() != 0)
      pass.Expect(members[from], kAnySize, kAnySize, 0);
  }
  return pass;
}

// Lanes read the senders' posts, swap what is for each other's hosts, and post it for the
// receivers.
class ParcelLanes {
 public:
  ParcelLanes(HostStage& stage, OwnBlocks& blocks)
      : stage_(stage),
        grid_(stage.grid()),
        plan_(stage.fragment().descriptor().network()),
        blocks_(blocks),
        lanes_(LanesOf(grid_.host())),
        own_(lanes_.LaneOf(grid_.member())),
        sending_hosts_(HostsOf(blocks.senders)),
        receiving_hosts_(HostsOf(blocks.receivers)) {}

  Scheduler& scheduler() const { return stage_.scheduler(); }

  // Takes the parcels as far as the lanes of their receivers' hosts.
  Task Run(Step& direct) {
    // They fill the link until the parcels are sorted; more would hold those up.
    constexpr size_t kBlocksAhead = 2;
    blocks_.SendDirectBlocks(stage_.fragment(), direct, kBlocksAhead);
    co_await stage_.Collect(PassToLanes());
    Step step(scheduler());
    if (own_.group >= 0 && !stage_.failed()) Swap(step);
    blocks_.SendDirectBlocks(stage_.fragment(), direct);
    co_await step;
  }

  Pass& PassToReceivers();

 private:
  Lanes LanesOf(int host) const { return {grid_, plan_, host, grid_.hosts()}; }
  Interval HostsOf(Interval positions) const {
    return {grid_.HostAt(positions.first), grid_.HostAt(positions.end - 1) + 1};
  }
  bool Serves(int group, Interval hosts) const {
    return group >= 0 && Meet(lanes_.RunsOf(group), hosts);
  }
  bool host_sends() const { return sending_hosts_.Contains(grid_.host()); }
  bool host_receives() const { return receiving_hosts_.Contains(grid_.host()); }
  size_t BinFor(int host, int slice) const {
    return (host - receiving_hosts_.first) * plan_.slices + slice;
  }

  Pass& PassToLanes() {
    const std::span shares = stage_.ScratchArray<Share>(lanes_.size());
    size_t count = 0;
    for (int i = 0; blocks_.sends() && i < lanes_.size(); ++i) {
      const Lanes::Lane lane = lanes_.At(i);
      if (Serves(lane.group, receiving_hosts_))
        shares[count++] = {{0, 1}, grid_.members().subspan(lanes_.MemberAt(lane), 1)};
    }
    for (LooseParcel& parcel : blocks_.outgoing) {
      const int host = grid_.HostAt(parcel.label.receiver);
      const int member = parcel.label.receiver - grid_.StartOf(host);
      parcel.bin = BinFor(host, plan_.slices == 1 ? 0 : LanesOf(host).SliceFor(member));
    }
    Pass& pass =
        OfferParcels(stage_, SortParcels(stage_, BinFor(receiving_hosts_.end, 0), blocks_.outgoing),
                     shares.first(count));
    for (int m = 0; Serves(own_.group, receiving_hosts_) && m < grid_.positions().size(); ++m) {
      if (blocks_.senders.Contains(grid_.positions().first + m))
        pass.Expect(grid_.members()[m], kAnySize, kAnySize, 0);
    }
    return pass;
  }

  std::span<const std::byte> ParcelsFor(int host) const {
    const size_t bin = BinFor(host, own_.slice);
    PrefetchBins(stage_.collected(), bin);
    size_t bytes = 0;
    for (const std::byte* sorted : stage_.collected()) bytes += BinOf(sorted, bin).size();
    const std::span all(stage_.Scratch(bytes), bytes);
    for (auto end = all.begin(); const std::byte* sorted : stage_.collected())
      end = std::ranges::copy(BinOf(sorted, bin), end).out;
    return all;
  }

  void Swap(Step& step) {
    Fragment& fragment = stage_.fragment();
    fragment.EnterLevel(Scope::kNetwork);
    const Interval hosts = lanes_.RunsOf(own_.group);
    arrived_.resize(hosts.size());
    for (int turn = 0; turn < hosts.size(); ++turn) {
      const int host = InTurn(hosts, turn, grid_.host());
      const int rank = blocks_.WorldRankAt(LanesOf(host).PositionFor(grid_.host(), own_.slice));
      if (host_sends() && receiving_hosts_.Contains(host)) {
        const std::span parcels = ParcelsFor(host);
        if (host == grid_.host()) kept_ = parcels;
        if (host != grid_.host())
          fragment.SendAnySize(step, rank, {parcels.data(), parcels.size()});
      }
      if (host_receives() && sending_hosts_.Contains(host) && host != grid_.host())
        fragment.ReceiveAnySize(step, rank, arrived_[turn]);
    }
  }

  HostStage& stage_;
  const HostGrid& grid_;
  const NetworkPlan& plan_;
  OwnBlocks& blocks_;
  Lanes lanes_;
  Lanes::Lane own_;
  Interval sending_hosts_;
  Interval receiving_hosts_;
  std::span<const std::byte> kept_;
  absl::InlinedVector<PooledBytes, Board::kSteps> arrived_;
};

Pass& ParcelLanes::PassToReceivers() {
  const int first = grid_.positions().first;
  std::array<Share, 2> shares{};
  std::span<const std::byte> sorted;
  if (host_receives() && Serves(own_.group, sending_hosts_) && !stage_.failed()) {
    size_t bytes = kept_.size();
    for (const PooledBytes& message : arrived_) bytes += message.size();
    const std::span parcels = stage_.ScratchArray<LooseParcel>(bytes / sizeof(Parcel));
    size_t count = 0;
    const auto add = [&](const Parcel& label) {
      parcels[count++] = {
          label, static_cast<uint32_t>(label.receiver - first), {label.data(), label.bytes}};
    };
    ForEachParcel(kept_, add);
    for (const PooledBytes& message : arrived_)
      ForEachParcel({message.data(), message.size()}, add);
    sorted = SortParcels(stage_, grid_.members().size(), parcels.first(count));
    if (blocks_.receivers.size() == 1) {
      shares[0] = {{0, 1}, grid_.members().subspan(blocks_.receivers.first - first, 1)};
    } else if (blocks_.senders.size() == 1 && host_sends()) {
      grid_.AllBut(blocks_.senders.first - first, 0, shares);
    } else {
      shares[0] = {{0, 1}, grid_.Members(lanes_.MembersOf(own_.slice))};
    }
  }
  Pass& pass = OfferParcels(stage_, sorted, shares);
  for (int group = 0; blocks_.receives() && group < lanes_.groups(); ++group) {
    if (Serves(group, sending_hosts_))
      pass.Expect(grid_.members()[lanes_.MemberAt({group, lanes_.SliceFor(grid_.member())})],
                  kAnySize, kAnySize, 0);
  }
  return pass;
}

[[gnu::flatten]] void Deliver(HostStage& stage, const OwnBlocks& blocks, Step& direct) {
  Fragment& fragment = stage.fragment();
  const bool on_one_host = stage.grid().hosts() == 1;
  const size_t bin = on_one_host ? blocks.own() - blocks.receivers.first : stage.grid().member();
  const std::span posts = stage.collected();
  const bool expects_all = on_one_host && blocks.is_rooted();
  PrefetchBins(posts, bin);
  for (const std::byte* sorted : posts) {
    const std::span parcels = BinOf(sorted, bin);
    // Its root does not count this rank among the readers.
    if (parcels.empty() && expects_all)
      return fragment.FailMismatched(blocks.WorldRankAt(blocks.senders.first), 0,
                                     blocks.From(blocks.senders.first).size());
    ForEachParcel(parcels, [&](const Parcel& parcel) {
      const Convertor room = blocks.From(parcel.sender);
      const int sender = blocks.WorldRankAt(parcel.sender);
      if (parcel.bytes != Parcel::kDirect) {
        if (fragment.Fits(sender, parcel.bytes, room.size()))
          room.Unpack(0, {parcel.data(), parcel.bytes});
      } else if (!blocks.swaps()) {
        fragment.Receive(direct, sender, room);
      }
    });
  }
}

}  // namespace

Task UnequalBlocksInStages(Fragment& fragment) {
  HostStage& stage = fragment.stage();
  const Descriptor& descriptor = fragment.descriptor();
  OwnBlocks blocks(descriptor);
  const size_t largest = std::min(descriptor.size().length, descriptor.network().merged_bytes);
  const size_t bytes = blocks.sends() ? largest * blocks.receivers.size() : 0;
  co_await stage.Enter(1 + bytes, bytes);
  blocks.ListOutgoing(stage);
  Step direct(fragment.scheduler());
  if (!descriptor.call().in_place && blocks.sends() && blocks.receivers.Contains(blocks.own()))
    direct.Include(fragment.Copy(blocks.To(blocks.own()), blocks.From(blocks.own())));
  if (stage.grid().hosts() == 1) {
    const Pass& pass = PassWithinHost(stage, blocks);
    blocks.SendDirectBlocks(fragment, direct);
    co_await stage.Collect(pass);
  } else {
    ParcelLanes lanes(stage, blocks);
    co_await lanes.Run(direct);
    co_await stage.Collect(lanes.PassToReceivers());
  }
  if (!stage.failed()) Deliver(stage, blocks, direct);
  if (blocks.any_is_direct && blocks.swaps())
    co_await SwapInPlace(Peers(fragment), descriptor.network().merged_bytes + 1);
  co_await direct;
  co_await stage.sends();
}

}  // namespace tutti::core
