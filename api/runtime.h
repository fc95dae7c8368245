// What stands behind a session and the handles that come from it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "api/access.h"
#include "api/callbacks.h"
#include "api/errors.h"
#include "api/logger.h"
#include "base/object_pool.h"
#include "comm/engine.h"
#include "diagnostics/watchdog/timeouts.h"
#include "transport/out_of_band.h"
#include "tutti/tutti.h"

namespace tutti::detail {

struct CommunicatorState {
  const core::Neighborhood* neighbors() const { return communicator.context().neighbors.get(); }

  Runtime& runtime;
  std::unique_ptr<core::Communicator> owned;  // Null for the world, which is the engine's.
  core::Communicator& communicator;
  // A rank that is replayed alone has these from its log.
  int rank = communicator.rank();
  int size = communicator.size();
  int number = 0;  // In the log.
  // On a grid.
  std::vector<int> shape;
  std::vector<int> coordinates;
};

inline CommunicatorState& StateOf(const Communicator& communicator) {
  CommunicatorState* state = Access::StateOf(communicator);
  if (state == nullptr) [[unlikely]] {
    Refuse("Communicator", "it is empty; use the world, or a duplicate or split of it");
  }
  return *state;
}

struct RequestState {
  explicit RequestState(Runtime& owner) : runtime(owner) {}

  Runtime& runtime;
  core::Request* request = nullptr;  // The null request, once a single run has been reported.
  Receipt receipt;
  bool receives = false;
  bool has_callback = false;
  bool claimed = false;  // See Claim.

  // Only under a logger. It holds a callback back until the report, a moment that can be replayed.
  std::unique_ptr<LoggedOperation> logged;
  Request::Callback held_callback;
};

struct PromiseState {
  Runtime& runtime;
  core::GeneralizedRequest* request;  // Null once it has been kept or broken.
};

// Lives for as long as the session or any handle does.
class Runtime {
 public:
  Runtime(std::unique_ptr<core::OutOfBand> out_of_band, Threads threads);
  ~Runtime();

  core::Engine& engine() const { return *engine_; }
  core::Scheduler& scheduler() const { return engine_->scheduler(); }
  Callbacks& callbacks() { return callbacks_; }
  core::Timeouts& timeouts() const { return *timeouts_; }
  Logger* logger() const { return logger_.get(); }  // Null unless recording or replaying.

  // Under the engine lock. Each handle holds the runtime until it calls Drop.
  Request NewRequest(core::Request& request, bool receives = false);
  Communicator NewCommunicator(std::unique_ptr<core::Communicator> owned);
  Communicator NewWorld();
  Promise NewPromise(core::GeneralizedRequest& request);
  void Recycle(RequestState& state) {
    state.logged.reset();
    requests_.Return(state);
  }

  // Calls `clean_up` under the engine lock, and then destroys the runtime if no other holder is
  // left.
  template <class Function>
  void Drop(const Function& clean_up) {
    bool last = false;
    {
      const core::EngineGuard guard(scheduler());
      clean_up();
      callbacks_.RunDue();
      last = --holders_ == 0;
    }
    if (last) delete this;
  }

  // Whether an exception that was thrown after the session began is on its way.
  bool unwinding() const;

 private:
  std::unique_ptr<core::OutOfBand> out_of_band_;
  std::unique_ptr<core::Engine> engine_;
  std::unique_ptr<Logger> logger_;
  core::Timeouts* timeouts_ = nullptr;  // The engine keeps it.
  Callbacks callbacks_;
  core::ObjectPool<RequestState> requests_;
  size_t holders_ = 1;
  const int exceptions_at_start_;
};

// Waits for a started request through the completion table, retires it, and throws if it failed.
Receipt Await(Runtime& runtime, core::Request& request);

// The message that such a receive would get: now, or as soon as there is one.
std::optional<Receipt> Look(CommunicatorState& state, int source, int tag);
Receipt AwaitArrival(CommunicatorState& state, int source, int tag);

}  // namespace tutti::detail
