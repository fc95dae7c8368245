// The plans of the pieces that a method has run lately.
#pragma once

#include <memory>
#include <span>

#include "coll/ml/plan/piece_plan.h"

namespace tutti::core {

class PlanCache {
 public:
  // `block_starts` is empty where blocks are equal. Calls `make(plan)` if none fits.
  template <class Make>
  const LocalRef<PiecePlan>& Find(const PieceKey& key, std::span<const size_t> block_starts,
                                  const Make& make) {
    if (plans_ == nullptr) [[unlikely]]
      plans_ = std::make_unique<LocalRef<PiecePlan>[]>(kPlans);
    constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
    const size_t bytes = block_starts.empty() ? key.bytes : block_starts.back();
    LocalRef<PiecePlan>& plan = plans_[((bytes * kMixer >> 32) + key.root) % kPlans];
    if (plan.get() != nullptr && plan->key == key &&
        std::ranges::equal(plan->block_starts, block_starts)) [[likely]] {
      return plan;
    }
    // Its memory is used again, unless a piece is running it.
    if (!plan.is_only_owner()) plan = LocalRef<PiecePlan>(new PiecePlan);
    plan->key = key;
    plan->block_starts.assign(block_starts.begin(), block_starts.end());
    make(*plan);
    return plan;
  }

 private:
  static constexpr size_t kPlans = 64;

  std::unique_ptr<LocalRef<PiecePlan>[]> plans_;
};

}  // namespace tutti::core
