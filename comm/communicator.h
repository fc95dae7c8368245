// A group of ranks with a matching context of its own.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "coll/ml/call/call.h"
#include "coll/ml/call/collective_context.h"
#include "coll/ml/collectives.h"
#include "comm/point_to_point.h"
#include "request/request.h"

namespace tutti::core {

class Engine;

inline constexpr int kNoColor = -1;

// Every call, the destructor included, is made under the engine lock. Operations may outlive it.
// A call that returns an error has changed nothing, so the communicator stays usable.
class Communicator {
 public:
  Communicator(Engine& engine, LocalRef<CollectiveContext> context);

  Engine& engine() const { return engine_; }
  const Team& team() const { return context_->team(); }
  int rank() const { return team().rank(); }
  int size() const { return team().size(); }

  // For reports. Duplicates and splits are named after their parent.
  void SetName(std::string name) { context_->SetName(std::move(name)); }

  // Nonblocking: the request has been started.
  [[gnu::always_inline]] absl::StatusOr<Request*> Start(const Call& call) {
    return collectives_.Start(*context_, call);
  }
  // Persistent: the request is inactive. It matches the others' by the order of this call.
  absl::StatusOr<Request*> Plan(const Call& call) { return collectives_.Plan(*context_, call); }
  // Blocking.
  [[gnu::always_inline]] absl::Status Run(const Call& call) {
    return collectives_.Run(*context_, call);
  }

  // Both are collective and started. `child` is set by the time that the request completes, unless
  // `color` is kNoColor or the request fails; Duplicate sets it at once.
  Request& Duplicate(std::unique_ptr<Communicator>& child);
  absl::StatusOr<Request*> Split(int color, int key, std::unique_ptr<Communicator>& child);

  // Takes the place of one collective call. All ranks get the same fresh context, for
  // Engine::Adopt.
  uint64_t DeriveContextId() { return context_->DeriveContextId(); }

  // Started, unless persistent.
  absl::StatusOr<Request*> Send(const Buffer& buffer, int destination, int tag,
                                Persistence persistence);
  absl::StatusOr<Request*> Receive(const Buffer& buffer, int source, int tag,
                                   Persistence persistence);
  // Makes one pass of progress, and says which message such a receive would get now.
  absl::StatusOr<std::optional<Receipt>> Probe(int source, int tag);

  CollectiveContext& context() { return *context_; }

 private:
  Engine& engine_;
  Collectives& collectives_;
  LocalRef<CollectiveContext> context_;
};

}  // namespace tutti::core
