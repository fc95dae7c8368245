#include "transport/shm/route_gauge.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace tutti::core::shm {
namespace {

// A route's first message finds the caches as the other left them, and any may meet an interrupt.
constexpr uint32_t kMessagesPerTurn = 3;
constexpr uint32_t kMinRest = 64;
constexpr uint32_t kMaxRest = 2048;

}  // namespace

[[gnu::hot]] RouteGauge::Record& RouteGauge::For(const Outgoing& message, bool far) {
  const uint32_t key = static_cast<uint32_t>(std::bit_width(message.data.size())) << 3 |
                       message.one_way << 2 | message.is_operand << 1 | far;
  for (Record& record : records_) {
    if (record.key_ == key) return record;
  }
  Record& record = records_[oldest_++ % records_.size()];
  record.key_ = key;
  record.usually_staged_ = true;
  record.rest_ = kMinRest;
  record.StartTrial();
  return record;
}

[[gnu::hot]] RouteGauge::Record::Plan RouteGauge::Record::Next() {
  if (phase_ == Phase::kResting && --messages_left_ == 0) StartTrial();
  return {.staged = Stages(), .timed = phase_ != Phase::kResting};
}

void RouteGauge::Record::Report(bool staged, Duration spent, size_t bytes) {
  if (phase_ == Phase::kResting || staged != Stages()) return;  // Its turn is over.
  float& least = phase_ == Phase::kTimingOther ? other_cost_ : usual_cost_;
  least = std::min(least, static_cast<float>(spent.count()) / static_cast<float>(bytes));
  if (--messages_left_ != 0) return;

  messages_left_ = kMessagesPerTurn;
  const bool other_leads = other_cost_ < usual_cost_;
  if (phase_ == Phase::kTimingUsual) {
    phase_ = Phase::kTimingOther;
  } else if (phase_ == Phase::kTimingOther && other_leads) {
    phase_ = Phase::kTimingUsualAgain;
  } else {
    usually_staged_ ^= other_leads;
    phase_ = Phase::kResting;
    // A single copy stops paying as soon as the program writes its buffer, and then loses by much.
    if (!usually_staged_) rest_ = kMinRest;
    messages_left_ = rest_;
    rest_ = std::min(2 * rest_, kMaxRest);
  }
}

void RouteGauge::Record::StartTrial() {
  phase_ = Phase::kTimingUsual;
  messages_left_ = kMessagesPerTurn;
  usual_cost_ = other_cost_ = std::numeric_limits<float>::infinity();
}

}  // namespace tutti::core::shm
