// The requests that need no scheduler: null, no-op and generalized.
#pragma once

#include "base/object_pool.h"
#include "request/request.h"

namespace tutti::core {

// Stands in an array where there is no request. It is never started, retired or freed.
class NullRequest final : public Request {
 public:
  NullRequest() : Request(RequestKind::kNull) { Open(Persistence::kPersistent); }

 private:
  void Launch() override {}
  void Recycle() override {}
};

// Completes as it starts: a message to nobody.
class NoopRequest final : public Request {
 public:
  explicit NoopRequest(ObjectPool<NoopRequest>& pool) : Request(RequestKind::kNoop), pool_(pool) {}

  using Request::Open;

 private:
  void Launch() override { Complete(); }
  void Recycle() override { pool_.Return(*this); }

  ObjectPool<NoopRequest>& pool_;
};

// Work outside the engine, whose owner says when it is done.
class GeneralizedRequest final : public Request {
 public:
  explicit GeneralizedRequest(ObjectPool<GeneralizedRequest>& pool)
      : Request(RequestKind::kGeneralized), pool_(pool) {}

  using Request::Open;

  void Fulfil(const absl::Status& outcome) {
    RecordError(outcome);
    Complete();
  }

 private:
  void Launch() override {}
  void Recycle() override { pool_.Return(*this); }

  ObjectPool<GeneralizedRequest>& pool_;
};

class PlainRequests {
 public:
  Request& null() { return null_; }

  // Not started.
  Request& NewNoop(Persistence persistence) {
    NoopRequest& request = noops_.Take(noops_);
    request.Open(persistence);
    return request;
  }

  // Started.
  GeneralizedRequest& NewGeneralized() {
    GeneralizedRequest& request = generalized_.Take(generalized_);
    request.Open(Persistence::kOnce);
    request.Start();
    return request;
  }

 private:
  NullRequest null_;
  ObjectPool<NoopRequest> noops_;
  ObjectPool<GeneralizedRequest> generalized_;
};

}  // namespace tutti::core
