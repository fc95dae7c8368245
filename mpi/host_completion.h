// The completion layer through which the host's requests join the engine's, and through which
// waiting in the engine drives the host.
#pragma once

#include <atomic>
#include <vector>

#include "base/object_pool.h"
#include "coll/sched/scheduler.h"
#include "mpi/duplications.h"
#include "mpi/host.h"
#include "request/completion.h"

namespace tutti::core::mpi {

// One of the host's requests, for the length of one completion call.
class HostRequest final : public Request {
 public:
  explicit HostRequest(ObjectPool<HostRequest>& pool) : Request(RequestKind::kHost), pool_(pool) {}

  void Adopt(MPI_Request& handle) {
    handle_ = &handle;
    Open(Persistence::kPersistent);
    Start();
  }
  void Release() {
    Complete();
    Free();
  }

  MPI_Request handle() const { return *handle_; }
  // After completion. MPI_ERROR holds the host's code, which it has already raised.
  const MPI_Status& host_status() const { return host_status_; }

  // The host has completed it, and left `handle` in its place.
  void Settle(MPI_Request handle, const MPI_Status& status, int code) {
    *handle_ = handle;
    host_status_ = status;
    host_status_.MPI_ERROR = code;
    Complete();
  }
  void MarkInactive() {
    Complete();
    Retire();
  }

 private:
  void Launch() override {}
  void Recycle() override { pool_.Return(*this); }

  ObjectPool<HostRequest>& pool_;
  MPI_Request* handle_ = nullptr;
  MPI_Status host_status_{};
};

class HostCompletion final : public CompletionLayer {
 public:
  // Nothing is ever sent on `quiet`.
  HostCompletion(Completion& completion, Scheduler& scheduler, Duplications& duplications,
                 MPI_Comm quiet);
  ~HostCompletion() override;

  Request& Adopt(MPI_Request& handle) {
    HostRequest& request = adopted_.Take(adopted_);
    request.Adopt(handle);
    return request;
  }

  // Requests of the host that stay as they are, for calls that only look.
  MPI_Request pending_on_host() const { return never_matched_; }
  MPI_Request complete_on_host() const { return sent_to_nobody_; }

  bool Test(Request& request) override;
  void Wait(Request& request) override;
  int TestAny(Requests requests) override;
  int WaitAny(Requests requests) override;
  bool TestAll(Requests requests) override;
  void WaitAll(Requests requests) override;
  int TestSome(Requests requests, std::span<int> indices) override;
  int WaitSome(Requests requests, std::span<int> indices) override;

 private:
  class Inquiry;

  // The arrays of one call to the host.
  struct Arrays {
    std::vector<int> positions;  // In the caller's array.
    std::vector<MPI_Request> handles;
    std::vector<MPI_Status> statuses;
    std::vector<int> indices;
  };

  void DriveHost();
  void DriveHostFromVisit();
  void WhileWaiting();

  Scheduler& scheduler_;
  Duplications& duplications_;
  ObjectPool<HostRequest> adopted_;
  ObjectPool<Arrays> arrays_;
  MPI_Request never_matched_ = MPI_REQUEST_NULL;
  MPI_Request sent_to_nobody_ = MPI_REQUEST_NULL;
  std::atomic_flag driving_;
};

}  // namespace tutti::core::mpi
