#include "transport/shm/route_gauge.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "datatype/copy.h"

namespace tutti::core::shm {
namespace {

// The first message of a kind finds the caches cold, and any one may meet an interrupt.
constexpr uint32_t kMessagesPerTrial = 3;
// What staging cost goes out of date: the ranks move, or their caches warm up.
constexpr uint32_t kMostSingleCopiesInARow = 64;
constexpr uint32_t kShortestRest = 64;
constexpr uint32_t kLongestRest = 2048;

}  // namespace

[[gnu::hot]] RouteGauge::Record& RouteGauge::For(uint8_t purpose, size_t bytes) {
  const uint32_t key = static_cast<uint32_t>(std::bit_width(bytes)) << 8 | purpose;
  for (Record& record : records_) {
    if (record.key_ == key) return record;
  }
  Record& record = records_[oldest_++ % records_.size()];
  record.key_ = key;
  record.rest_ = kShortestRest;
  record.Enter(Record::Phase::kTimingStaged, kMessagesPerTrial);
  return record;
}

[[gnu::hot]] RouteGauge::Record::Plan RouteGauge::Record::Next() {
  if (phase_ == Phase::kStaged && --messages_left_ == 0) {
    Enter(Phase::kTimingStaged, kMessagesPerTrial);
  }
  return {.staged = phase_ != Phase::kTryingSingleCopy, .timed = phase_ != Phase::kStaged};
}

// The single copy stays on trial for as long as it does not lose several times in a row.
void RouteGauge::Record::Report(bool staged, Duration spent, size_t bytes) {
  const float cost = static_cast<float>(spent.count()) / static_cast<float>(bytes);
  if (staged && phase_ == Phase::kTimingStaged) {
    staging_cost_ = std::min(staging_cost_, cost);
    if (--messages_left_ == 0) Enter(Phase::kTryingSingleCopy, kMessagesPerTrial);
  } else if (!staged && phase_ == Phase::kTryingSingleCopy) {
    // What no cache can hold gains nothing by a second try, and a try is dear.
    if (single_copies_ == 0 && bytes >= kLeastUncachedBytes) messages_left_ = 1;
    messages_left_ = cost < staging_cost_ ? kMessagesPerTrial : messages_left_ - 1;
    if (messages_left_ == 0) {
      Enter(Phase::kStaged, rest_);
      rest_ = std::min(2 * rest_, kLongestRest);
    } else if (++single_copies_ == kMostSingleCopiesInARow) {
      Enter(Phase::kTimingStaged, kMessagesPerTrial);
    }
  }
}

void RouteGauge::Record::Enter(Phase phase, uint32_t messages) {
  phase_ = phase;
  messages_left_ = messages;
  single_copies_ = 0;
  if (phase == Phase::kTimingStaged) staging_cost_ = std::numeric_limits<float>::infinity();
}

}  // namespace tutti::core::shm
