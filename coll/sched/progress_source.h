#pragma once

#include <optional>

#include "base/clock.h"

namespace tutti::core {

// In place of a descriptor: the source awaits something, and nothing will say when that comes.
inline constexpr int kMustBePolled = -2;

// Something that must be polled for operations to advance: in practice, a transport.
class ProgressSource {
 public:
  virtual ~ProgressSource() = default;

  // Does a bounded amount of work, and says whether there was any. Never blocks.
  virtual bool Poll() = 0;

  // Nothing has moved for `stalled`: the moment to wake an absent peer or to do its share. Called
  // at doubling intervals, from a microsecond on.
  virtual void OnStall(Duration /*stalled*/) {}

  // Before a sleep. Returns a descriptor that becomes readable when there is work, -1 if the
  // scheduler's doorbell serves, or nothing if there is work already.
  virtual std::optional<int> Arm() { return -1; }
};

// Housekeeping, such as looking for dead peers. Runs a few times a second, on whichever thread
// drives the engine and whether or not operations are pending.
class PeriodicTask {
 public:
  virtual void RunPeriodicTask(Instant now) = 0;

 protected:
  ~PeriodicTask() = default;
};

}  // namespace tutti::core
