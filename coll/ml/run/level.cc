#include "coll/ml/run/level.h"

namespace tutti::core {

int Level::LeaderOf(int member) const { return LeaderWithin(*info_, member, GroupLeader()); }

// A rank that leads a group also leads each subtree of it that it is in.
int Level::LeaderWithin(const LevelInfo& level, int member, int outer_leader) const {
  const Interval subtree = level.Member(member);
  if (subtree.Contains(outer_leader)) return outer_leader;
  // In subtrees of one size, a rank then only ever talks to those in the same place as itself.
  const int first =
      level.scope == Scope::kNetwork ? level.gateways[member] : std::max(root_position_, 0);
  const auto turn = static_cast<uint32_t>(fragment_->piece().index + first);
  return subtree.first + static_cast<int>(turn % subtree.size());
}

// The position that speaks for this level's group in the level above; at the top, the root's.
int Level::GroupLeader() const {
  int leader = root_position_;
  for (const auto* above = &fragment_->descriptor().path().levels.back(); above != info_; --above) {
    leader = LeaderWithin(*above, above->member, leader);
  }
  return leader;
}

}  // namespace tutti::core
