// The periodic task behind the watchdog, `tutti status` and the gdb command. While calls keep
// completing, it allocates nothing and makes one system call a turn.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "comm/engine.h"
#include "diagnostics/request_ages.h"
#include "diagnostics/status/snapshot_page.h"
#include "diagnostics/status/status_socket.h"
#include "diagnostics/watchdog/watchdog.h"

namespace tutti::core {

class Monitor final : private PeriodicTask {
 public:
  explicit Monitor(Engine& engine);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

 private:
  void RunPeriodicTask(Instant now) override;
  void UpdatePage(Instant now);
  void Announce(const std::string& report);
  std::string SnapshotText(Instant now) const;

  Engine& engine_;
  RequestAges ages_;
  StatusServer server_;
  SnapshotPage page_;
  std::optional<Watchdog> watchdog_;
  Instant next_turn_;
  uint64_t calls_seen_ = 0;
  Instant last_call_seen_;
  Instant next_page_;
};

}  // namespace tutti::core
