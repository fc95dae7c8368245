#include "api/batch.h"

#include <algorithm>
#include <utility>

#include "api/access.h"
#include "api/errors.h"
#include "api/pooled_array.h"

namespace tutti::detail {
namespace {

// Null if none of the requests has ever been started or planned.
Runtime* RuntimeOf(std::span<Request> requests) {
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

int CompleteBatch(core::CompletionCall call, std::span<Request> requests,
                  std::span<size_t> completed) {
  Runtime* runtime = RuntimeOf(requests);
  if (runtime == nullptr) return core::kNoneStarted;
  core::Engine& engine = runtime->engine();
  const core::EngineGuard guard(engine.scheduler());
  const PooledArray<RequestState*> states(engine.scheduler().blocks(), requests.size());
  const PooledArray<core::Request*> running(engine.scheduler().blocks(), requests.size());
  const PooledArray<int> indices(engine.scheduler().blocks(), requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    RequestState* state = states.span()[i] = Access::StateOf(requests[i]);
    running.span()[i] = state != nullptr ? state->request : &engine.plain_requests().null();
  }
  const Claim claim(states.span());

  const int found = engine.completion()->Complete(call, running.span(), indices.span());
  if (found < 0) return found;
  const int count = call.picks() ? found
                                 : FindComplete({core::CompletionCall::kSome, false},
                                                running.span(), indices.span());
  const std::span<const int> listed = indices.span().first(std::max(count, 0));
  if (call.picks()) std::ranges::copy(listed, completed.begin());
  for (const int index : listed) {
    if (HasFailed(*states.span()[index])) Report(*states.span()[index]);  // Throws.
  }
  for (const int index : listed) Report(*states.span()[index]);
  return found;
}

}  // namespace tutti::detail
