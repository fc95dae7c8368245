#include "coll/ml/plan/knomial.h"

#include <algorithm>

namespace tutti::core {
namespace {

int PartsOf(const KnomialTree::Subtree& run, int64_t width) {
  return static_cast<int>((run.count + width - 1) / width);
}

}  // namespace

// In each round, runs of `width` members merge.
void KnomialTree::Climb() {
  for (int64_t width = 1; width < size_; width *= radix_) {
    const Subtree merged = Around(member_, width * radix_);
    if (merged.leader != member_) {
      parent_ = merged.leader;
      return;
    }
    children_ += PartsOf(merged, width) - 1;
    mine_ = merged;
  }
}

KnomialTree::Subtree KnomialTree::FindChild(int index) const {
  for (int64_t width = 1;; width *= radix_) {
    const Subtree merged = Around(member_, width * radix_);
    const int siblings = PartsOf(merged, width) - 1;
    if (index < siblings) {
      const int part = Sibling(static_cast<int>((member_ - merged.first) / width), index);
      return Around(static_cast<int>(merged.first + part * width), width);
    }
    index -= siblings;
  }
}

// The run of `width` members that `member` is in.
KnomialTree::Subtree KnomialTree::Around(int member, int64_t width) const {
  const auto first = static_cast<int>(member / width * width);
  const auto count = static_cast<int>(std::min<int64_t>(width, size_ - first));
  return {root_ >= first && root_ < first + count ? root_ : first, first, count};
}

}  // namespace tutti::core
