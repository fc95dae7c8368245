// Requests, and the eight test and wait calls. Every completion is reported through Report.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "api/access.h"
#include "api/errors.h"
#include "api/pooled_array.h"
#include "api/runtime.h"
#include "base/error.h"

namespace tutti {
namespace {

using detail::Access;
using detail::Refuse;
using detail::RequestState;
using detail::Runtime;

// Ends the run of a request that is not pending. Its callback is the caller's to run, last of all,
// since that may destroy the request.
absl::Status Report(RequestState& state) {
  core::Request& request = *state.request;
  if (!request.started()) return absl::OkStatus();
  state.receipt = detail::ReceiptOf(request);
  state.has_callback = false;
  absl::Status outcome = request.status();
  if (!request.persistent()) state.request = &state.runtime.engine().plain_requests().null();
  request.Retire();
  return outcome;
}

void Conclude(Runtime& runtime, const absl::Status& outcome) {
  runtime.callbacks().RunDue();
  detail::Check(outcome);
}

// An array of requests as the completion table takes it, for the length of a Visit.
class Batch {
 public:
  // Null if no request has ever been started or planned.
  static Runtime* RuntimeOf(std::span<Request> requests) {
    Runtime* runtime = nullptr;
    for (const Request& request : requests) {
      const RequestState* state = Access::StateOf(request);
      if (state == nullptr) continue;
      if (runtime != nullptr && runtime != &state->runtime) {
        Refuse("Request", "one call got the requests of two sessions; give those of one");
      }
      runtime = &state->runtime;
    }
    return runtime;
  }

  Batch(Runtime& runtime, std::span<Request> requests)
      : visit_(runtime.scheduler()),
        runtime_(runtime),
        requests_(requests),
        engines_(runtime.scheduler().blocks(), requests.size()),
        indices_(runtime.scheduler().blocks(), requests.size()) {
    std::ranges::transform(requests, engines_.span().begin(), [&](const Request& request) {
      const RequestState* state = Access::StateOf(request);
      return state != nullptr ? state->request : &runtime.engine().plain_requests().null();
    });
  }

  core::CompletionTable& table() const { return *runtime_.engine().completion().operator->(); }
  core::Requests requests() const { return engines_.span(); }
  std::span<int> indices() const { return indices_.span(); }

  // Reports the requests at `completed`, or only the first of them that failed.
  void Report(std::span<const int> completed) const {
    for (const int index : completed) {
      if (!requests()[index]->status().ok()) Conclude(runtime_, ReportAt(index));
    }
    for (const int index : completed) ReportAt(index).IgnoreError();
    Conclude(runtime_, absl::OkStatus());
  }

  void ReportAll() const { Report(Listed(core::ListComplete(requests(), indices()))); }

  std::span<const int> Listed(int count) const { return indices().first(std::max(count, 0)); }

 private:
  absl::Status ReportAt(int index) const {
    return tutti::Report(*Access::StateOf(requests_[index]));
  }

  core::Visit visit_;
  Runtime& runtime_;
  std::span<Request> requests_;
  detail::PooledArray<core::Request*> engines_;
  detail::PooledArray<int> indices_;
};

std::optional<size_t> CompleteAny(std::span<Request> requests,
                                  int (core::CompletionTable::*entry)(core::Requests)) {
  Runtime* runtime = Batch::RuntimeOf(requests);
  if (runtime == nullptr) return std::nullopt;
  const Batch batch(*runtime, requests);
  const int index = (batch.table().*entry)(batch.requests());
  if (index < 0) return std::nullopt;
  batch.Report({&index, 1});
  return index;
}

std::span<size_t> CompleteSome(const char* name, std::span<Request> requests,
                               std::span<size_t> indices,
                               int (core::CompletionTable::*entry)(core::Requests,
                                                                   std::span<int>)) {
  if (indices.size() < requests.size()) {
    Refuse(name, absl::StrCat("indices has room for ", indices.size(), ", but must have room for ",
                              requests.size(), " requests"));
  }
  Runtime* runtime = Batch::RuntimeOf(requests);
  if (runtime == nullptr) return {};
  const Batch batch(*runtime, requests);
  const std::span<const int> completed =
      batch.Listed((batch.table().*entry)(batch.requests(), batch.indices()));
  std::ranges::copy(completed, indices.begin());
  batch.Report(completed);
  return indices.first(completed.size());
}

// Leaves the engine with no reference to the operation's buffers.
void Abandon(RequestState& state) {
  core::Request& request = *state.request;
  if (request.kind() == core::RequestKind::kNull) return;
  if (request.started() && request.kind() != core::RequestKind::kGeneralized) {
    if (state.receives) request.Cancel();
    state.runtime.engine().completion()->Wait(request);
    if (!request.status().ok() && !state.has_callback && !state.runtime.unwinding()) {
      core::Notify("a request that nobody waited for failed: " + core::MessageOf(request.status()));
    }
  }
  request.Free();
}

}  // namespace

void detail::Release(RequestState* state) noexcept {
  state->runtime.Drop([state] {
    Abandon(*state);
    state->runtime.Recycle(*state);
  });
}

bool Request::active() const {
  if (state_ == nullptr) return false;
  const core::Visit visit(state_->runtime.scheduler());
  return state_->request->started();
}

Receipt Request::receipt() const { return state_ != nullptr ? state_->receipt : Receipt(); }

bool Request::Test() {
  if (state_ == nullptr) return true;
  Runtime& runtime = state_->runtime;
  const core::Visit visit(runtime.scheduler());
  if (!runtime.engine().completion()->Test(*state_->request)) return false;
  Conclude(runtime, Report(*state_));
  return true;
}

Receipt Request::Wait() {
  if (state_ == nullptr) return {};
  Runtime& runtime = state_->runtime;
  const core::Visit visit(runtime.scheduler());
  runtime.engine().completion()->Wait(*state_->request);
  const absl::Status outcome = Report(*state_);
  const Receipt receipt = state_->receipt;
  Conclude(runtime, outcome);
  return receipt;
}

void Request::Start() {
  constexpr char kNotPlanned[] = "the request is not persistent; make it with Communicator::Plan";
  if (state_ == nullptr) Refuse("Start", kNotPlanned);
  const core::Visit visit(state_->runtime.scheduler());
  core::Request& request = *state_->request;
  if (!request.persistent() || request.kind() == core::RequestKind::kNull) {
    Refuse("Start", kNotPlanned);
  }
  if (request.started()) Refuse("Start", "the request is active; test or wait for it first");
  request.Start();
}

void Request::Cancel() {
  if (state_ == nullptr) return;
  const core::Visit visit(state_->runtime.scheduler());
  state_->request->Cancel();
}

void Request::OnCompletion(Callback callback) {
  if (!active()) Refuse("OnCompletion", "the request is not active; start it first");
  if (!callback) Refuse("OnCompletion", "callback is empty; give a function");
  if (state_->has_callback) Refuse("OnCompletion", "this run has a callback already; it takes one");
  const core::Visit visit(state_->runtime.scheduler());
  state_->has_callback = true;
  state_->runtime.callbacks().Attach(*state_->request, std::move(callback));
}

bool TestAll(std::span<Request> requests) {
  Runtime* runtime = Batch::RuntimeOf(requests);
  if (runtime == nullptr) return true;
  const Batch batch(*runtime, requests);
  if (!batch.table().TestAll(batch.requests())) return false;
  batch.ReportAll();
  return true;
}

void WaitAll(std::span<Request> requests) {
  Runtime* runtime = Batch::RuntimeOf(requests);
  if (runtime == nullptr) return;
  const Batch batch(*runtime, requests);
  batch.table().WaitAll(batch.requests());
  batch.ReportAll();
}

std::optional<size_t> TestAny(std::span<Request> requests) {
  return CompleteAny(requests, &core::CompletionTable::TestAny);
}

std::optional<size_t> WaitAny(std::span<Request> requests) {
  return CompleteAny(requests, &core::CompletionTable::WaitAny);
}

std::span<size_t> TestSome(std::span<Request> requests, std::span<size_t> indices) {
  return CompleteSome("TestSome", requests, indices, &core::CompletionTable::TestSome);
}

std::span<size_t> WaitSome(std::span<Request> requests, std::span<size_t> indices) {
  return CompleteSome("WaitSome", requests, indices, &core::CompletionTable::WaitSome);
}

}  // namespace tutti
