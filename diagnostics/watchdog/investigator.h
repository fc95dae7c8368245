// The part of the watchdog that takes alarms, questions the ranks and writes the job's report.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "diagnostics/watchdog/control_channel.h"
#include "diagnostics/watchdog/inquiry.h"

namespace tutti::core {

class Investigator {
 public:
  // Alarms that come within `gathering` of the first share a report. Answers may take `patience`.
  Investigator(ControlChannel& channel, const Layout& layout, Duration gathering, Duration patience)
      : channel_(channel), layout_(layout), gathering_(gathering), patience_(patience) {}

  void OnAlarm(ControlMessage alarm, Instant now);
  void OnAnswer(int rank, ControlMessage answer);

  // Returns the report when it is ready.
  std::optional<std::string> Advance(Instant now);

 private:
  void Ask(const Inquiry& inquiry);
  std::optional<std::string> Conclude();

  ControlChannel& channel_;
  const Layout& layout_;
  const Duration gathering_;
  const Duration patience_;
  std::map<uint64_t, Inquiry> inquiries_;  // By context.
  bool asking_ = false;
  Instant deadline_;
  uint64_t native_calls_reported_ = 0;  // See Inquiry::HashOfCalls.
};

}  // namespace tutti::core
