// Finds ranks whose calls differ, where none of them reads what another has sent. Their algorithms
// then differ too, and would wait for each other for ever. A rank whose call is stuck looks at what
// its host has posted for that call, and at the messages that it has no use for. It also states its
// call to ranks that it awaits, in case neither side has sent anything.
#pragma once

#include "absl/status/status.h"
#include "base/hash.h"
#include "coll/sched/progress_source.h"
#include "comm/engine.h"

namespace tutti::core {

class MismatchFinder final : private PeriodicTask {
 public:
  static constexpr uint64_t kContext = HashText("claims");

  explicit MismatchFinder(Engine& engine);
  MismatchFinder(const MismatchFinder&) = delete;
  MismatchFinder& operator=(const MismatchFinder&) = delete;
  ~MismatchFinder();

 private:
  void RunPeriodicTask(Instant now) override;
  absl::Status LookAtBoards(const Descriptor& call) const;
  absl::Status LookAtMessages() const;
  void State(const Descriptor& call) const;
  absl::Status TakeClaims() const;

  const Collectives& collectives_;
  Messenger& messenger_;
  // The oldest pending call, at the last look.
  const Descriptor* oldest_ = nullptr;
  uint32_t its_run_ = 0;
  uint64_t looks_ = 0;  // That have found it pending since.
};

}  // namespace tutti::core
