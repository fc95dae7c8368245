// One subgroup as an algorithm sees it: members numbered from 0, each of which stands for a whole
// subtree. A leader speaks for each subtree, and only leaders take part in the level above.
//
// The call's root leads every subtree that it is in, so its data takes no detour. The other
// subtrees change leaders from root to root and from fragment to fragment, which spreads the work
// on a large message over all ranks. A host's first leader is a rank near its network device.
#pragma once

#include <algorithm>

#include "coll/ml/run/descriptor.h"
#include "coll/ml/run/fragment.h"

namespace tutti::core {

inline constexpr int kNoRoot = -1;

// The packed data of a reduction. The two may be the same.
struct Operands {
  Operands Part(size_t offset, size_t size) const {
    return {input + offset, output + offset, size};
  }
  Operands Result() const { return {output, output, bytes}; }

  const std::byte* input;
  std::byte* output;
  size_t bytes;
};

class Level {
 public:
  // `root` is a rank of the communicator, or kNoRoot.
  static Level Innermost(Fragment& fragment, int root) {
    const LevelPath& path = fragment.descriptor().path();
    const int root_position = root == kNoRoot ? kNoRoot : path.position_of[root];
    return {fragment, path.levels.front(), root_position};
  }
  Level Above() const { return {*fragment_, info_[1], root_position_}; }
  bool is_top() const { return info_->is_top; }

  Fragment& fragment() const { return *fragment_; }
  Scheduler& scheduler() const { return fragment_->scheduler(); }
  int radix() const {
    const Descriptor& descriptor = fragment_->descriptor();
    return descriptor.RadixAt(info_ - descriptor.path().levels.data());
  }
  int size() const { return size_; }
  int rank() const { return rank_; }

  // The member that holds the call's root, or else that leads this group in the level above.
  int root() const {
    const int anchor = is_top() ? root_position_ : GroupLeader();
    if (!info_->group.Contains(anchor)) return 0;
    return of_single_ranks() ? anchor - info_->group.first : info_->MemberHolding(anchor);
  }

  // This level with members 2i and 2i + 1 made one, for each i below `pairs`; the even one stays.
  // It has no root.
  Level WithPairsFolded(int pairs) const {
    Level folded = *this;
    folded.paired_ = pairs;
    folded.size_ -= pairs;
    folded.rank_ = rank_ < 2 * pairs ? rank_ / 2 : rank_ - pairs;
    return folded;
  }

  [[gnu::always_inline]] void Send(Step& step, int member, const Convertor& data, Flow flow) const {
    fragment_->Send(step, Contact(member), data, flow);
  }
  [[gnu::always_inline]] void Receive(Step& step, int member, const Convertor& data) const {
    fragment_->Receive(step, Contact(member), data);
  }
  // data.output = data.input and what `member` sends, the lower member's on the left.
  [[gnu::always_inline]] void ReceiveAndCombine(Step& step, int member,
                                                const Operands& data) const {
    fragment_->ReceiveAndCombine(step, Contact(member), data.input,
                                 rank() < member ? Side::kLeft : Side::kRight, data.output,
                                 data.bytes);
  }

 private:
  Level(Fragment& fragment, const LevelInfo& info, int root_position)
      : fragment_(&fragment),
        info_(&info),
        root_position_(root_position),
        size_(info.size),
        rank_(info.member) {}

  bool of_single_ranks() const { return info_->group.size() == info_->size; }

  // The world rank of a member's leader.
  [[gnu::always_inline]] int Contact(int member) const {
    fragment_->EnterLevel(info_->scope);
    member += std::min(member, paired_);
    const int position = of_single_ranks() ? info_->group.first + member : LeaderOf(member);
    return fragment_->descriptor().path().world_rank_at[position];
  }

  // The position of the rank that speaks for a member.
  int LeaderOf(int member) const;
  int LeaderWithin(const LevelInfo& level, int member, int outer_leader) const;
  int GroupLeader() const;

  Fragment* fragment_;
  const LevelInfo* info_;
  int root_position_;
  int size_;
  int rank_;
  int paired_ = 0;
};

// The whole communicator in rank order, for algorithms in which every rank has business with every
// other, or with its neighbours by rank. No hierarchy would save them any traffic.
class Peers {
 public:
  explicit Peers(Fragment& fragment) : fragment_(&fragment), team_(&fragment.descriptor().team()) {
    fragment.EnterLevel(fragment.descriptor().path().scope);
  }

  Fragment& fragment() const { return *fragment_; }
  Scheduler& scheduler() const { return fragment_->scheduler(); }
  int rank() const { return team_->rank(); }
  int size() const { return team_->size(); }
  // Round the ring of ranks, less than once.
  int After(int distance) const { return Before(size() - distance); }
  int Before(int distance) const { return rank() - distance + (rank() < distance ? size() : 0); }

  // Both sides know when a window is empty, and then no message is sent.
  [[gnu::always_inline]] void Send(Step& step, int rank, const Convertor& data, Flow flow) const {
    if (data.size() != 0) fragment_->Send(step, team_->world_ranks()[rank], data, flow);
  }
  void Receive(Step& step, int rank, const Convertor& data) const {
    if (data.size() != 0) fragment_->Receive(step, team_->world_ranks()[rank], data);
  }
  // data.output = what `rank` sends op data.input
  void ReceiveAndCombine(Step& step, int rank, const Operands& data) const {
    if (data.bytes == 0) return;
    fragment_->ReceiveAndCombine(step, team_->world_ranks()[rank], data.input, Side::kRight,
                                 data.output, data.bytes);
  }

 private:
  Fragment* fragment_;
  const Team* team_;
};

// How many transfers a fragment keeps under way, where it has business with many peers.
inline constexpr int kTransfersAtOnce = 64;

}  // namespace tutti::core
