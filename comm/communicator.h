// A group of ranks with a matching context of its own.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "coll/ml/call.h"
#include "coll/ml/collectives.h"
#include "coll/ml/stream.h"
#include "comm/point_to_point.h"
#include "request/request.h"

namespace tutti::core {

class Engine;

inline constexpr int kNoColor = -1;

// Every call, the destructor included, is made during a Visit. Operations may outlive it.
// A call that returns an error has changed nothing, so the communicator stays usable.
class Communicator {
 public:
  Communicator(Engine& engine, LocalRef<Stream> stream);

  Engine& engine() const { return engine_; }
  const Team& team() const { return stream_->team(); }
  int rank() const { return team().rank(); }
  int size() const { return team().size(); }

  // For reports. Duplicates and splits are named after their parent.
  void SetName(std::string name) { stream_->SetName(std::move(name)); }

  // Nonblocking: the request has been started.
  [[gnu::always_inline]] absl::StatusOr<Request*> Start(const Call& call) {
    return collectives_.Start(*stream_, call);
  }
  // Persistent: the request is inactive. It matches the others' by the order of this call.
  absl::StatusOr<Request*> Plan(const Call& call) { return collectives_.Plan(*stream_, call); }
  // Blocking.
  [[gnu::always_inline]] absl::Status Run(const Call& call) {
    return collectives_.Run(*stream_, call);
  }

  // Both are collective and started. `child` is set by the time that the request completes, unless
  // `color` is kNoColor or the request fails; Duplicate sets it at once.
  Request& Duplicate(std::unique_ptr<Communicator>& child);
  absl::StatusOr<Request*> Split(int color, int key, std::unique_ptr<Communicator>& child);

  // Takes the place of one collective call. All ranks get the same fresh context, for
  // Engine::Adopt.
  uint64_t DeriveContext() { return stream_->DeriveContext(); }

  // Started, unless persistent.
  absl::StatusOr<Request*> Send(const Buffer& buffer, int destination, int tag,
                                Persistence persistence);
  absl::StatusOr<Request*> Receive(const Buffer& buffer, int source, int tag,
                                   Persistence persistence);
  // Makes one pass of progress, and says which message such a receive would get now.
  absl::StatusOr<std::optional<Receipt>> Probe(int source, int tag);

  Stream& stream() { return *stream_; }

 private:
  Engine& engine_;
  Collectives& collectives_;
  LocalRef<Stream> stream_;
};

}  // namespace tutti::core
