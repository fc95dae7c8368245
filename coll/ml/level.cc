#include "coll/ml/level.h"

namespace tutti::core {

int Level::LeaderOf(int member) const {
  const int leader = LeaderWithin(info_->members[member], GroupLeader());
  return fragment_->descriptor().path().world_rank_at[leader];
}

// A rank that leads a group also leads each subtree of it that it is in.
int Level::LeaderWithin(const Tree::Node& subtree, int outer_leader) const {
  if (Holds(subtree, outer_leader)) return outer_leader;
  // In subtrees of one size, a rank then only ever talks to those in the same place as itself.
  const auto turn = static_cast<uint32_t>(fragment_->piece().index + std::max(root_position_, 0));
  return subtree.first + static_cast<int>(turn % subtree.count);
}

// The position that speaks for this level's group in the level above; at the top, the root's.
int Level::GroupLeader() const {
  int leader = root_position_;
  for (const auto* above = &fragment_->descriptor().path().levels.back(); above != info_; --above) {
    leader = LeaderWithin(above->members[above->member], leader);
  }
  return leader;
}

int Level::MemberHolding(int position) const {
  const std::span members(info_->members, size_);
  const auto after = std::ranges::upper_bound(members, position, {}, &Tree::Node::first);
  return static_cast<int>(after - members.begin()) - 1;
}

}  // namespace tutti::core
