// A link that can be busy for only so long in each stretch of time. Ranks need not ask for it in
// the order of their clocks.
#pragma once

#include <algorithm>

#include "bench/model/machine.h"

namespace tutti::model {

template <Picos kStretch>
class Link {
 public:
  // Returns when the last part of the transfer enters the link.
  Picos Cross(Picos from, Picos duration) {
    for (int64_t stretch = from / kStretch;; ++stretch) {
      Slot& slot = slots_[stretch % kSlots];
      if (slot.stretch != stretch) slot = {stretch, 0};
      const Picos enters = stretch * kStretch + slot.used;
      const Picos part = std::min(kStretch - slot.used, duration);
      slot.used += part;
      duration -= part;
      if (duration == 0) return std::max(from, enters);
    }
  }

 private:
  static constexpr int kSlots = 1 << 14;

  struct Slot {
    int64_t stretch;
    Picos used;
  };

  Slot slots_[kSlots];
};

}  // namespace tutti::model
