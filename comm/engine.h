// All the state of one rank. Nothing is global, so a test can run thousands in one process.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/settings.h"
#include "coll/ml/collectives.h"
#include "coll/sched/progress_thread.h"
#include "coll/sched/scheduled_completion.h"
#include "coll/sched/scheduler.h"
#include "comm/communicator.h"
#include "comm/creation.h"
#include "comm/native_call.h"
#include "comm/point_to_point.h"
#include "request/plain_requests.h"
#include "topo/survey.h"
#include "transport/messenger.h"
#include "transport/shm/shared_heap.h"

namespace tutti::core {

// Make and destroy it without the engine lock, and do everything else during one.
class Engine {
 public:
  // Has no transport but to itself. bootstrap/startup.h makes a real one; a simulation attaches its
  // own.
  Engine(Settings settings, int rank, std::shared_ptr<const Layout> layout, Threading threading);
  // Abandons what is pending; see StopEngine. Communicators must be gone by then.
  ~Engine();

  const Settings& settings() const { return settings_; }
  const Layout& layout() const { return *layout_; }
  Scheduler& scheduler() { return scheduler_; }
  Completion& completion() { return completion_; }
  PlainRequests& plain_requests() { return plain_requests_; }
  Messenger& messenger() { return messenger_; }
  Collectives& collectives() { return collectives_; }
  PointToPoint& point_to_point() { return point_to_point_; }
  Creations& creations() { return creations_; }
  Communicator& world() { return *world_; }

  // A communicator whose members, this rank among them, found each other elsewhere, such as in
  // the native MPI. They all pass the same `context_id`, which no other communicator of theirs has
  // or had.
  std::unique_ptr<Communicator> Adopt(const CompactList& world_ranks, uint64_t context_id);

  // Null if this rank shares memory with no other.
  const std::shared_ptr<SharedHeap>& shared_heap() const { return shared_heap_; }
  void SetSharedHeap(std::shared_ptr<SharedHeap> heap) { shared_heap_ = std::move(heap); }

  // Nothing, if all ranks share memory.
  std::optional<Network> network() const { return network_; }
  void SetNetwork(Network network) { network_ = network; }

  // Keeps an optional part, such as the watchdog, until no operation is left. Parts go in reverse.
  void Keep(std::shared_ptr<void> part) { parts_.push_back(std::move(part)); }

  // `report` is collective, and runs at the first EndRun: when the program's last call is over.
  void ReportAtEnd(std::function<void()> report) { report_ = std::move(report); }
  void EndRun() {
    if (report_) std::exchange(report_, nullptr)();
  }

  // None unless the drop-in is above this engine.
  std::vector<NativeCall> LastingNativeCalls(Instant now) const {
    return native_calls_ != nullptr ? native_calls_->Lasting(now) : std::vector<NativeCall>();
  }
  void SetNativeCalls(NativeCallSource* source) { native_calls_ = source; }

  absl::Status StartProgressThread();

 private:
  const Settings settings_;
  const std::shared_ptr<const Layout> layout_;
  Scheduler scheduler_;
  ScheduledCompletion base_completion_{scheduler_};
  Completion completion_{base_completion_};
  PlainRequests plain_requests_;
  Messenger messenger_;
  Collectives collectives_;
  PointToPoint point_to_point_;
  Creations creations_;
  std::unique_ptr<Communicator> world_;
  std::shared_ptr<SharedHeap> shared_heap_;
  std::optional<Network> network_;
  std::vector<std::shared_ptr<void>> parts_;
  std::function<void()> report_;
  NativeCallSource* native_calls_ = nullptr;
  std::unique_ptr<ProgressThread> progress_thread_;
};

}  // namespace tutti::core
