// A k-nomial tree that keeps its members in order whatever the root: every subtree is a run of
// consecutive members, led by the root if it is among them and otherwise by the first.
//
// Seven members, radix 2, root 5:
//   round 1:  0<-1    2<-3    4->5    6
//   round 2:  0<------2          5<---6
//   round 3:  0----------------->5
// So a reduction forms ((0 1)(2 3))((4 5) 6) for every root, and a gather moves contiguous runs.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tutti::core {

class KnomialTree {
 public:
  struct Subtree {
    int leader;
    int first;
    int count;
  };

  static constexpr int kNoParent = -1;

  KnomialTree(int member, int size, int root, int radix)
      : member_(member),
        size_(size),
        root_(root),
        radix_(std::min(radix, size)),
        mine_{member, member, 1} {
    for (int64_t width = 1; width < size; width *= radix_) {
      const Subtree merged = Around(member, width * radix_);
      if (merged.leader != member) {
        parent_ = merged.leader;
        return;
      }
      children_ += PartsOf(merged, width) - 1;
      mine_ = merged;
    }
  }

  int parent() const { return parent_; }
  const Subtree& mine() const { return mine_; }
  int children() const { return children_; }

  // Nearest first, so each child's run adjoins this member's and those of the children before it.
  Subtree child(int index) const {
    for (int64_t width = 1;; width *= radix_) {
      const Subtree merged = Around(member_, width * radix_);
      const int siblings = PartsOf(merged, width) - 1;
      if (index < siblings) {
        const int before_me = Quotient(member_ - merged.first, width);
        const int part = index < before_me ? before_me - 1 - index : index + 1;
        return Around(static_cast<int>(merged.first + part * width), width);
      }
      index -= siblings;
    }
  }

 private:
  // Most trees have one round, in which no division is needed.
  static int Quotient(int64_t value, int64_t width) {
    return static_cast<int>(width == 1 ? value : value < width ? 0 : value / width);
  }
  static int PartsOf(const Subtree& run, int64_t width) {
    return Quotient(run.count + width - 1, width);
  }

  // The run of `width` members that `member` is in.
  Subtree Around(int member, int64_t width) const {
    const auto first = static_cast<int>(Quotient(member, width) * width);
    const auto count = static_cast<int>(std::min<int64_t>(width, size_ - first));
    return {root_ >= first && root_ < first + count ? root_ : first, first, count};
  }

  int member_;
  int size_;
  int root_;
  int radix_;
  Subtree mine_;
  int parent_ = kNoParent;
  int children_ = 0;
};

}  // namespace tutti::core
