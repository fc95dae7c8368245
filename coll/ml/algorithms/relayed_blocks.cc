#include "coll/ml/algorithms/relayed_blocks.h"

#include <numeric>

namespace tutti::core {
namespace {

// This algorithm runs on whole blocks, and on the members of the top level.
class Relay {
 public:
  Relay(Fragment& fragment, bool gathers)
      : peers_(fragment), top_(TopLevel(fragment)), gathers_(gathers) {}

  Scheduler& scheduler() const { return peers_.scheduler(); }

  Task Run() const {
    if (peers_.rank() == call().root) return AtRoot();
    return AtOtherRank();
  }

 private:
  static constexpr size_t kMaxRelayedBytes = 2 << 10;

  static Level TopLevel(Fragment& fragment) {
    Level level = Level::Innermost(fragment, fragment.descriptor().call().root);
    while (!level.is_top()) level = level.Above();
    return level;
  }

  Fragment& fragment() const { return peers_.fragment(); }
  const Call& call() const { return fragment().descriptor().call(); }
  int RankAt(int position) const { return fragment().descriptor().path().rank_at[position]; }
  const Buffer& blocks() const { return gathers_ ? call().receive : call().send; }
  Convertor OwnBlock() const { return (gathers_ ? call().send : call().receive).Whole(); }

  bool HasLeader(int member) const {
    return member != top_.root() && top_.Under(member, 1).size() > 1;
  }
  static size_t RelayedBytes(const Convertor& block) {
    return block.size() <= kMaxRelayedBytes ? block.size() : 0;
  }

  // Each moves data between this rank and one that is nearer to the root, or farther from it.
  void WithNearer(Step& step, int rank, const Convertor& data) const {
    gathers_ ? peers_.Send(step, rank, data, Flow::kOneWay) : peers_.Receive(step, rank, data);
  }
  void WithFarther(Step& step, int rank, const Convertor& data) const {
    gathers_ ? peers_.Receive(step, rank, data) : peers_.Send(step, rank, data, Flow::kBothWays);
  }
  Task CopyOwn(const Convertor& nearer_to_root) const {
    return gathers_ ? fragment().Copy(OwnBlock(), nearer_to_root)
                    : fragment().Copy(nearer_to_root, OwnBlock());
  }

  Task AtRoot() const {
    Step step(scheduler());
    for (int member = 0; member < top_.size(); ++member) {
      const Interval positions = top_.Under(member, 1);
      if (HasLeader(member)) step.Include(WithLeader(member));
      for (int position = positions.first; position < positions.end; ++position) {
        const int rank = RankAt(position);
        const Convertor block = blocks().Block(rank);
        if (rank == call().root) {
          if (!call().in_place) step.Include(CopyOwn(block));
        } else if (!HasLeader(member) || RelayedBytes(block) == 0) {
          WithFarther(step, rank, block);
        }
        co_await step.AtMost(kTransfersAtOnce);
      }
    }
    co_await step;
  }

  Task WithLeader(int member) const {
    const auto for_each_block = [&](const auto& visit) {
      const Interval positions = top_.Under(member, 1);
      size_t at = 0;
      for (int position = positions.first; position < positions.end; ++position) {
        const Convertor block = blocks().Block(RankAt(position));
        visit(block, at, RelayedBytes(block));
        at += RelayedBytes(block);
      }
      return at;
    };
    const PooledBytes packed = fragment().Scratch(for_each_block([](auto&&...) {}));
    const auto copy = [&](const Convertor& block, size_t at, size_t bytes) {
      gathers_ ? block.Unpack(0, {packed.data() + at, bytes})
               : block.Pack(0, {packed.data() + at, bytes});
    };
    if (!gathers_) for_each_block(copy);
    Step step(scheduler());
    WithFarther(step, RankAt(top_.LeaderOf(member)), {packed.data(), packed.size()});
    co_await step;
    if (gathers_) for_each_block(copy);
  }

  // A leader's relayed message goes before its direct one, as at the root.
  Task AtOtherRank() const {
    const bool has_leader = HasLeader(top_.rank());
    const uint64_t relayed = has_leader ? RelayedBytes(OwnBlock()) : 0;
    const int leader = RankAt(top_.LeaderOf(top_.rank()));
    Step step(scheduler());
    if (has_leader && leader == peers_.rank()) {
      co_await AtLeader(relayed);
    } else if (has_leader) {
      peers_.Send(step, leader, {&relayed, sizeof relayed}, Flow::kOneWay);
      if (relayed != 0) WithNearer(step, leader, OwnBlock());
    }
    if (relayed == 0) WithNearer(step, call().root, OwnBlock());
    co_await step;
  }

  Task AtLeader(uint64_t own_bytes) const {
    const Interval positions = top_.Under(top_.rank(), 1);
    const PooledBytes table = fragment().Scratch(positions.size() * sizeof(uint64_t));
    const std::span sizes(reinterpret_cast<uint64_t*>(table.data()), positions.size());
    Step step(scheduler());
    for (int i = 0; i < positions.size(); ++i) {
      const int rank = RankAt(positions.first + i);
      sizes[i] = own_bytes;
      if (rank != peers_.rank()) peers_.Receive(step, rank, {&sizes[i], sizeof sizes[i]});
    }
    co_await step;
    // A rank that has made another call may have sent anything.
    for (uint64_t& size : sizes) size = std::min(size, kMaxRelayedBytes);
    const PooledBytes packed = fragment().Scratch(std::reduce(sizes.begin(), sizes.end()));
    const Convertor all(packed.data(), packed.size());
    if (!gathers_) WithNearer(step, call().root, all);
    co_await step;
    size_t at = 0;
    for (int i = 0; i < positions.size(); at += sizes[i++]) {
      const int rank = RankAt(positions.first + i);
      if (rank != peers_.rank()) {
        WithFarther(step, rank, all.Slice(at, sizes[i]));
      } else if (own_bytes != 0) {
        step.Include(CopyOwn(all.Slice(at, sizes[i])));
      }
    }
    co_await step;
    if (gathers_) WithNearer(step, call().root, all);
    co_await step;
  }

  Peers peers_;
  Level top_;
  bool gathers_;
};

Task RunRelay(Fragment& fragment, bool gathers) {
  const Relay relay(fragment, gathers);
  co_await relay.Run();
}

}  // namespace

Task RelayedGatherv(Fragment& fragment) { return RunRelay(fragment, /*gathers=*/true); }
Task RelayedScatterv(Fragment& fragment) { return RunRelay(fragment, /*gathers=*/false); }

}  // namespace tutti::core
