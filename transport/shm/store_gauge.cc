#include "transport/shm/store_gauge.h"

#include <algorithm>
#include <atomic>

#include "base/clock.h"

namespace tutti::core::shm {
namespace {

// The least of a few, because an interrupt can only add time.
constexpr uint32_t kFillsEachWay = 3;
constexpr uint32_t kLongestTrialInterval = 1024;
// Streaming has to win clearly, since the reader then has to go to memory.
constexpr double kStreamingHandicap = 1.5;

}  // namespace

void StoreGauge::FillAndTime(std::byte* buffer, const std::byte* data, size_t bytes) {
  const bool stream = trial_fills_ % 2 != 0;
  const Instant start = Clock::now();
  (stream ? StreamBulk : CopyBulk)(buffer, data, bytes);
  std::atomic_thread_fence(std::memory_order_seq_cst);  // Count the stores still on their way.
  const double cost =
      static_cast<double>((Clock::now() - start).count()) / static_cast<double>(bytes);
  least_cost_[stream] = trial_fills_ < 2 ? cost : std::min(cost, least_cost_[stream]);
  if (++trial_fills_ < 2 * kFillsEachWay) return;

  const bool verdict = least_cost_[0] > kStreamingHandicap * least_cost_[1];
  // A change of mind is checked again soon.
  trial_interval_ =
      verdict == streaming_ ? std::min(2 * trial_interval_, kLongestTrialInterval) : 32;
  streaming_ = verdict;
  fills_until_trial_ = trial_interval_;
  trial_fills_ = 0;
}

}  // namespace tutti::core::shm
