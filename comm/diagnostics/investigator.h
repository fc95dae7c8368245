// The part of the watchdog that takes alarms, questions the ranks and writes the job's report.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "comm/diagnostics/inquiry.h"
#include "comm/diagnostics/post.h"

namespace tutti::core {

class Investigator {
 public:
  // Alarms that come within `gathering` of the first share a report. Answers may take `patience`.
  Investigator(Post& post, const Layout& layout, Duration gathering, Duration patience)
      : post_(post), layout_(layout), gathering_(gathering), patience_(patience) {}

  void OnAlarm(Note alarm, Instant now);
  void OnAnswer(int rank, Note answer);

  // Returns the report when it is ready.
  std::optional<std::string> Advance(Instant now);

 private:
  void Ask(const Inquiry& inquiry);
  std::optional<std::string> Conclude();

  Post& post_;
  const Layout& layout_;
  const Duration gathering_;
  const Duration patience_;
  std::map<uint64_t, Inquiry> inquiries_;  // By context.
  bool asking_ = false;
  Instant deadline_;
};

}  // namespace tutti::core
