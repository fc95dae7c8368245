// Fails the job when a request outlasts its timeout, with an error that names the rank to blame.
//
// For a collective that takes an inquiry, as a watchdog makes it. A request that awaits a rank
// which is ending its session cannot complete, so it fails without sitting out its timeout.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "comm/engine.h"
#include "diagnostics/watchdog/control_channel.h"
#include "diagnostics/watchdog/watchdog.h"

namespace tutti::core {

// Every rank has one, to answer the others. Used under the engine lock.
class Timeouts final : private PeriodicTask {
 public:
  explicit Timeouts(Engine& engine);
  Timeouts(const Timeouts&) = delete;
  Timeouts& operator=(const Timeouts&) = delete;
  ~Timeouts();

  // Holds for the present run of the request, and counts from now.
  void Set(const ScheduledRequest& request, Duration limit) {
    timers_[&request] = {request.runs(), Clock::now(), limit};
  }

  // This rank has ended its last operation.
  void Leave() { leaving_ = true; }

 private:
  struct Timer {
    uint32_t run;
    Instant start;
    Duration limit;
  };

  void RunPeriodicTask(Instant now) override;
  std::optional<std::string> Inspect(Instant now);
  std::optional<std::string> Judge(const ScheduledRequest& request, const Timer& timer,
                                   Instant now);
  void ExchangeDepartures(Instant now);

  Engine& engine_;
  // Requests are pooled, so an entry stays until the next use of its request replaces it.
  absl::flat_hash_map<const ScheduledRequest*, Timer> timers_;
  Watchdog watchdog_;
  std::vector<RequestAges::Entry> overdue_;
  ControlChannel departures_;
  std::vector<int> to_ask_;
  std::map<int, Instant> left_;  // When this rank heard of each.
  bool leaving_ = false;
  Instant next_turn_;
  Instant next_questions_;
};

}  // namespace tutti::core
