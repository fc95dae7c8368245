// How long requests have been pending. The hot path keeps no time, so this compares looks at the
// scheduler's list, a few a second. A look allocates nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/clock.h"
#include "coll/sched/scheduled_request.h"

namespace tutti::core {

class RequestAges {
 public:
  struct Entry {
    const ScheduledRequest* request;
    uint64_t run;       // Tells the uses of a pooled request apart.
    uint64_t progress;  // Changes whenever a collective advances.
    Instant first_seen;
    Instant last_moved;
  };

  explicit RequestAges(const Scheduler& scheduler);

  void Look(Instant now);

  // The oldest collectives and the oldest other requests, in the order of their starts. The
  // pointers hold until the engine next makes progress.
  std::span<const Entry> oldest() const { return entries_; }
  size_t pending() const { return pending_; }

 private:
  const Scheduler& scheduler_;
  std::vector<Entry> entries_;
  std::vector<Entry> previous_;
  size_t pending_ = 0;
};

}  // namespace tutti::core
