#include "coll/ml/algorithms/multi_tree.h"

namespace tutti::core {
namespace {

// Each tree is a heap over the members other than the root. Tree t starts after the inner nodes of
// the trees before it, and wraps round.
class Forest {
 public:
  explicit Forest(const Level& level)
      : root_(level.root()),
        others_(level.size() - 1),
        own_((level.rank() - root_ + others_) % level.size()),
        inner_(std::max(DivideUp(others_ - 1, level.choice().radix), 1)),
        arity_(std::max(DivideUp(others_ - 1, inner_), 1)) {}

  int trees() const { return others_ / inner_; }
  int TopOf(int tree) const { return MemberAt(tree, 0); }

  // The rest are for a member other than the root.
  int ParentIn(int tree) const {
    return NodeIn(tree) == 0 ? root_ : MemberAt(tree, (NodeIn(tree) - 1) / arity_);
  }
  // The only tree in which this member can have children.
  int own_tree() const { return std::min(own_ / inner_, trees() - 1); }
  Interval children() const {
    const int64_t first = int64_t{NodeIn(own_tree())} * arity_ + 1;
    return {static_cast<int>(std::min<int64_t>(first, others_)),
            static_cast<int>(std::min<int64_t>(first + arity_, others_))};
  }
  int Child(int node) const { return MemberAt(own_tree(), node); }

  // Where a tree's part of `bytes` starts.
  size_t Start(int tree, size_t bytes, size_t unit) const {
    return bytes / unit * tree / trees() * unit;
  }

 private:
  static int DivideUp(int a, int b) { return a / b + (a % b != 0 ? 1 : 0); }
  int NodeIn(int tree) const { return (own_ - tree * inner_ + others_) % others_; }
  int MemberAt(int tree, int node) const {
    return (root_ + 1 + (tree * inner_ + node) % others_) % (others_ + 1);
  }

  int root_;
  int others_;
  int own_;    // This member's place among the others.
  int inner_;  // The most nodes with children that a tree has.
  int arity_;
};

}  // namespace

Task MultiTreeBcast(Level level, Convertor data) {
  const Forest forest(level);
  const auto part = [&](int tree) {
    const size_t start = forest.Start(tree, data.size(), 1);
    return data.Slice(start, forest.Start(tree + 1, data.size(), 1) - start);
  };
  Step rest(level.scheduler());
  Step own(level.scheduler());
  for (int tree = 0; tree < forest.trees(); ++tree) {
    if (level.rank() == level.root()) {
      level.Send(rest, forest.TopOf(tree), part(tree), Flow::kBothWays);
    } else {
      level.Receive(tree == forest.own_tree() ? own : rest, forest.ParentIn(tree), part(tree));
    }
  }
  co_await own;
  const Interval children = level.rank() == level.root() ? Interval() : forest.children();
  for (int node = children.first; node < children.end; ++node) {
    level.Send(rest, forest.Child(node), part(forest.own_tree()), Flow::kBothWays);
  }
  co_await rest;
}

Task MultiTreeReduce(Level level, Operands data) {
  const Forest forest(level);
  const size_t unit = level.fragment().descriptor().unit_bytes();
  const auto part = [&](int tree) {
    const size_t start = forest.Start(tree, data.bytes, unit);
    return data.Part(start, forest.Start(tree + 1, data.bytes, unit) - start);
  };
  Step rest(level.scheduler());
  for (int tree = 0; tree < forest.trees(); ++tree) {
    if (level.rank() == level.root()) {
      level.ReceiveAndCombine(rest, forest.TopOf(tree), part(tree));
    } else if (tree != forest.own_tree()) {
      level.Send(rest, forest.ParentIn(tree), {part(tree).input, part(tree).bytes},
                 Flow::kBothWays);
    }
  }
  if (level.rank() != level.root()) {
    Operands sum = part(forest.own_tree());
    Step step(level.scheduler());
    for (int node = forest.children().first; node < forest.children().end; ++node) {
      level.ReceiveAndCombine(step, forest.Child(node), sum);
      co_await step;
      sum = sum.Result();
    }
    level.Send(rest, forest.ParentIn(forest.own_tree()), {sum.input, sum.bytes}, Flow::kBothWays);
  }
  co_await rest;
}

}  // namespace tutti::core
