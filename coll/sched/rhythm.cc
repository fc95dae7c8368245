#include "coll/sched/rhythm.h"

#include <algorithm>
#include <utility>

namespace tutti::core {

void Rhythm::Note(Instant now, bool freshly_posted, bool away) {
  const Instant last_look = std::exchange(last_look_, now);
  if (freshly_posted) {
    before_post_ = std::max(last_look, now - kTick);  // A post ends any longer nap.
    period_ = before_post_ - std::exchange(after_post_, now);
    if (absence_ != Duration::zero()) previous_absence_ = std::exchange(absence_, Duration::zero());
  } else if (away) {
    last_desertion_ = now;
    absence_ = now - after_post_;
  }
  quiet_ = now - after_post_ > kQuietSpell;
  if (quiet_) {
    // Naps lengthen step by step, so a start call that just missed `quiet` waits for a short one.
    nap_ = std::min(2 * nap_, kDeepestSleep);
    return;
  }
  const Duration expected = away ? previous_absence_ : std::max(period_, absence_);
  const bool given_up = !away && now - after_post_ >= 2 * expected;
  const bool deserts = now - last_desertion_ < kQuietSpell && !given_up;
  const Duration until_due = before_post_ + expected * 5 / 6 - now;
  nap_ = deserts ? std::clamp(until_due, kQuickTick, kTick) : kTick;
}

}  // namespace tutti::core
