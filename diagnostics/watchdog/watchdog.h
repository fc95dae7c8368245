// Notices a collective that makes no progress, or ranks that are deadlocked in the native MPI, and
// has one report written for the whole job.
//
// A rank that is stuck sends an alarm to rank 0, which questions the communicator's ranks once and
// reports on their answers. If no question comes, the alarm goes to rank 1, 2, 4, 8 and so on, so
// a silent rank or host only delays the report. Until a call is stuck, nothing is sent.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "comm/engine.h"
#include "diagnostics/request_ages.h"
#include "diagnostics/watchdog/control_channel.h"
#include "diagnostics/watchdog/investigator.h"

namespace tutti::core {

class Watchdog {
 public:
  using Requests = std::span<const RequestAges::Entry>;

  // It works with the other ranks' watchdogs of the same name.
  Watchdog(Engine& engine, Duration limit, std::string_view name = "watchdog");

  // `pending` has just been looked at. Returns the report, on the rank that writes it.
  std::optional<std::string> Tick(Requests pending, Instant now);

 private:
  struct Alarm {
    uint64_t sequence = 0;
    int attempts = 0;
    Instant next_attempt;
  };

  // A communicator's calls up to `sequence` are being looked into, or have been.
  struct Questioning {
    uint64_t sequence = 0;
    int asker = 0;
  };

  void RaiseAlarms(Requests pending, Instant now);
  bool WasQuestioned(uint64_t context, uint64_t sequence) const;
  void Answer(int asker, const ControlMessage& question, Instant now);

  Engine& engine_;
  const Duration limit_;
  const Duration interval_;
  const Duration patience_;
  ControlChannel channel_;
  Investigator investigator_;
  Instant next_tick_;
  Instant next_native_alarm_;
  std::map<uint64_t, Alarm> alarms_;  // Both by context.
  std::map<uint64_t, Questioning> questionings_;
};

}  // namespace tutti::core
