#include "api/batch.h"

#include <algorithm>
#include <utility>

#include "api/access.h"
#include "api/errors.h"

namespace tutti::detail {
namespace {

PooledArray<RequestState*> StatesOf(std::span<Request> requests, core::BlockPool& pool) {
  PooledArray<RequestState*> states(pool, requests.size());
  std::ranges::transform(requests, states.span().begin(), Access::StateOf<Request>);
  return states;
}

bool HasFailed(const RequestState& state) {
  if (state.logged != nullptr && state.runtime.logger()->FailsNext(*state.logged)) return true;
  return !state.request->status().ok();
}

absl::Status EndRun(RequestState& state) {
  core::Request& request = *state.request;
  if (!request.started()) return absl::OkStatus();
  Ending ending = Conclude(state);
  state.receipt = ending.receipt;
  state.has_callback = false;
  if (!request.persistent()) state.request = &state.runtime.engine().plain_requests().null();
  request.Retire();
  return std::move(ending.status);
}

}  // namespace

void Claim::RefuseSecondClaim() {
  Refuse("Request",
         "a test or wait call has it already; a callback or another thread may only cancel it");
}

Ending Conclude(RequestState& state) {
  const core::Request& request = *state.request;
  Ending ending = state.logged != nullptr
                      ? state.runtime.logger()->Conclude(state.logged->activity, request)
                      : Ending{ReceiptOf(request), request.status()};
  if (state.held_callback) [[unlikely]] {
    state.runtime.callbacks().MakeDue(ending, std::exchange(state.held_callback, nullptr));
  }
  return ending;
}

void Report(RequestState& state) {
  const absl::Status outcome = EndRun(state);
  state.runtime.callbacks().RunDue();
  Check(outcome);
}

Runtime* Batch::RuntimeOf(std::span<Request> requests) {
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

Batch::Batch(Runtime& runtime, std::span<Request> requests)
    : guard_(runtime.scheduler()),
      runtime_(runtime),
      states_(StatesOf(requests, runtime.scheduler().blocks())),
      claim_(states_.span()),
      requests_(runtime.scheduler().blocks(), requests.size()),
      indices_(runtime.scheduler().blocks(), requests.size()) {
  std::ranges::transform(states_.span(), requests_.span().begin(), [&](const RequestState* state) {
    return state != nullptr ? state->request : &runtime.engine().plain_requests().null();
  });
}

std::span<const int> Batch::Listed(int count) const { return indices().first(std::max(count, 0)); }

void Batch::ReportSome(std::span<const int> completed) const {
  for (const int index : completed) {
    RequestState& state = *states_.span()[index];
    if (HasFailed(state)) return Report(state);
  }
  for (const int index : completed) Report(*states_.span()[index]);
}

void Batch::ReportAll() const { ReportSome(Listed(core::ListComplete(requests(), indices()))); }

}  // namespace tutti::detail
