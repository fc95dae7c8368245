// A k-nomial tree that keeps its members in order whatever the root: every subtree is a run of
// consecutive members, led by the root if it is among them and otherwise by the first.
//
// Seven members, radix 2, root 5:
//   round 1:  0<-1    2<-3    4->5    6
//   round 2:  0<------2          5<---6
//   round 3:  0----------------->5
// So a reduction forms ((0 1)(2 3))((4 5) 6) for every root, and a gather moves contiguous runs.
#pragma once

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
      : member_(member), size_(size), root_(root), radix_(radix), mine_{member, member, 1} {
    if (!is_star()) {
      Climb();
    } else if (member == root) {
      mine_ = {root, 0, size};
      children_ = size - 1;
    } else {
      parent_ = root;
    }
  }

  int parent() const { return parent_; }
  const Subtree& mine() const { return mine_; }
  int children() const { return children_; }

  // Nearest first, so each child's run adjoins this member's and those of the children before it.
  Subtree child(int index) const {
    if (!is_star()) return FindChild(index);
    const int leaf = Sibling(root_, index);
    return {leaf, leaf, 1};
  }

 private:
  // A tree of one round, which is the commonest, needs no arithmetic.
  bool is_star() const { return size_ <= radix_; }

  // Of the parts of a run other than `own`: first those before it, backwards; then those after.
  static int Sibling(int own, int index) { return index < own ? own - 1 - index : index + 1; }

  void Climb();
  Subtree FindChild(int index) const;
  Subtree Around(int member, int64_t width) const;

  int member_;
  int size_;
  int root_;
  int radix_;
  Subtree mine_;
  int parent_ = kNoParent;
  int children_ = 0;
};

}  // namespace tutti::core
