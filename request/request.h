// The request: one operation's state from its start until its owner has seen it complete.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"

namespace tutti::core {

enum class RequestKind : uint8_t {
  kPointToPoint,
  kCollective,
  kCommunicator,
  kGeneralized,
  kNoop,
  kNull,
};

enum class RequestState : uint8_t {
  kInvalid,   // In its pool.
  kInactive,  // Persistent, and not started.
  kActive,    // Started, and perhaps complete.
  kCancelled,
};

const char* NameOf(RequestKind kind);
const char* NameOf(RequestState state);

// Of one kind, per rank. A program with more has lost track of them.
inline constexpr size_t kMaxRequests = 1 << 20;
[[gnu::cold]] absl::Status TooManyRequests(const char* call_name);

enum class Persistence : bool { kOnce, kPersistent };

// What a receive got or a probe saw.
struct Receipt {
  int source = -1;
  int tag = -1;
  size_t bytes = 0;
};

// Learns that something it depends on has ended. Runs inside the engine, and must not block.
class Listener {
 public:
  virtual void OnDone() = 0;

 protected:
  ~Listener() = default;
};

// Like all engine state, a request is touched only under the engine lock (coll/sched/scheduler.h).
class Request {
 public:
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  virtual ~Request() = default;

  RequestKind kind() const { return kind_; }
  RequestState state() const { return state_; }
  bool persistent() const { return persistence_ == Persistence::kPersistent; }
  // Completion calls pass over a request that is not started.
  bool started() const { return state_ >= RequestState::kActive; }
  bool pending() const { return pending_; }

  // The outcome, from completion until Retire.
  const absl::Status& status() const { return status_; }
  const Receipt& receipt() const { return receipt_; }

  // Only for a request that is not started.
  void Start() {
    Activate();
    Launch();
  }

  // If the operation can still be withdrawn, it completes in state kCancelled.
  void Cancel() {
    if (pending_) TryCancel();
  }

  // Tells `listener` once, at the next completion. The request must be pending or not started.
  void NotifyOnCompletion(Listener& listener) { listener_ = &listener; }

  // After completion: a persistent request becomes inactive, any other goes back to its pool.
  [[gnu::always_inline]] void Retire() {
    if (!status_.ok()) ForgetError();
    state_ = RequestState::kInactive;
    if (!persistent()) Dispose();
  }

  // Gives the request up. A pending operation still runs to its end.
  void Free() {
    persistence_ = Persistence::kOnce;
    freed_ = pending_;
    if (!pending_) Retire();
  }

 protected:
  explicit Request(RequestKind kind) : kind_(kind) {}

  // Makes a pooled object a request that is not started.
  void Open(Persistence persistence) {
    persistence_ = persistence;
    state_ = RequestState::kInactive;
  }

  // Start, for a class that calls its own Launch.
  void Activate() {
    state_ = RequestState::kActive;
    pending_ = true;
  }

  // The first error of a run is the one reported.
  void RecordError(const absl::Status& error) {
    if (!error.ok()) KeepError(error);
  }
  void SetReceipt(const Receipt& receipt) { receipt_ = receipt; }
  void MarkCancelled() { state_ = RequestState::kCancelled; }

  // The request may be back in its pool when this returns.
  void Complete() {
    pending_ = false;
    const bool freed = std::exchange(freed_, false);
    if (listener_ != nullptr) std::exchange(listener_, nullptr)->OnDone();
    if (freed) Retire();
  }

 private:
  virtual void Launch() = 0;
  virtual void TryCancel() {}
  // Drops what the request refers to, and returns it to its pool.
  virtual void Recycle() = 0;

  [[gnu::cold]] void KeepError(const absl::Status& error);
  [[gnu::cold]] void ForgetError();

  void Dispose() {
    state_ = RequestState::kInvalid;
    Recycle();
  }

  const RequestKind kind_;
  RequestState state_ = RequestState::kInvalid;
  Persistence persistence_ = Persistence::kOnce;
  bool pending_ = false;
  bool freed_ = false;
  Listener* listener_ = nullptr;
  absl::Status status_;
  Receipt receipt_;
};

}  // namespace tutti::core
