#include "coll/ml/level.h"

namespace tutti::core {

int Level::LeaderOf(int member) const {
  const Tree::Node& node = info_->members[member];
  const int leader = is_top() ? TopLevelLeader(node) : Anchor();
  return fragment_->descriptor().path().world_rank_at[Holds(node, leader) ? leader : node.first];
}

int Level::TopLevelLeader(const Tree::Node& member) const {
  if (Holds(member, root_position_)) return root_position_;
  // On hosts of one size, a rank then only ever talks to those in the same place as itself.
  const uint64_t turn = fragment_->piece().index + std::max(root_position_, 0);
  return member.first + static_cast<int>(turn % member.count);
}

// The position that speaks for this rank at the top level. Below, it leads every subtree that it is
// in, and the others are led by their first rank.
int Level::Anchor() const {
  const LevelPath::LevelInfo& top = fragment_->descriptor().path().levels.back();
  return TopLevelLeader(top.members[top.member]);
}

int Level::MemberHolding(int position) const {
  const std::span members(info_->members, size_);
  const auto after = std::ranges::upper_bound(members, position, {}, &Tree::Node::first);
  return static_cast<int>(after - members.begin()) - 1;
}

}  // namespace tutti::core
