// Requests, and the eight test and wait calls.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "api/batch.h"
#include "api/errors.h"
#include "api/runtime.h"
#include "base/error.h"

namespace tutti {
namespace {

using detail::Claim;
using detail::CompleteBatch;
using detail::Refuse;
using detail::RequestState;
using detail::Runtime;

std::optional<size_t> CompleteAny(bool waits, std::span<Request> requests) {
  size_t index = 0;
  if (CompleteBatch({core::CompletionCall::kAny, waits}, requests, {&index, 1}) != 1) return {};
  return index;
}

std::span<size_t> CompleteSome(bool waits, std::span<Request> requests, std::span<size_t> indices) {
  if (indices.size() < requests.size()) {
    Refuse(waits ? "WaitSome" : "TestSome",
           absl::StrCat("indices has room for ", indices.size(), ", but must have room for ",
                        requests.size(), " requests"));
  }
  const int found = CompleteBatch({core::CompletionCall::kSome, waits}, requests, indices);
  return indices.first(std::max(found, 0));
}

void CancelRun(RequestState& state) {
  if (state.logged != nullptr) return state.runtime.logger()->Cancel(state);
  state.request->Cancel();
}

// The peers may be waiting for something that this rank would have done but for the exception.
void FailJobUnlessDoneSoon(Runtime& runtime, const core::Request& request) {
  constexpr std::chrono::seconds kPatience(2);
  const core::Instant deadline = core::Clock::now() + kPatience;
  runtime.scheduler().WaitUntil(
      [&] { return !request.pending() || core::Clock::now() > deadline; });
  if (!request.pending()) return;
  core::Messenger& messenger = runtime.engine().messenger();
  const std::string message =
      absl::StrCat("on rank ", messenger.rank(), ", an exception unwound past an active ",
                   core::NameOf(request.kind()), " request that did not complete");
  core::Notify(message);
  messenger.Fail(core::Error(core::Fault::kPeerFailed, message));
}

// Leaves the engine with no reference to the operation's buffers.
void Abandon(RequestState& state) {
  if (state.claimed) {
    core::Notify(
        "a request was destroyed while a test or wait call had it; do that after the call");
    std::abort();
  }
  RequestState* const abandoned = &state;
  const Claim claim({&abandoned, 1});
  core::Request& request = *state.request;
  if (request.kind() == core::RequestKind::kNull) return;
  if (request.started() && request.kind() != core::RequestKind::kGeneralized) {
    if (state.receives) CancelRun(state);
    if (state.runtime.unwinding()) FailJobUnlessDoneSoon(state.runtime, request);
    state.runtime.engine().completion()->Wait(request);
    const absl::Status outcome = Conclude(state).status;
    if (!outcome.ok() && !state.has_callback && !state.runtime.unwinding()) {
      core::Notify("a request that nobody waited for failed: " + core::MessageOf(outcome));
    }
  } else if (state.held_callback) {
    state.runtime.callbacks().Attach(request, std::exchange(state.held_callback, nullptr));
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
  const core::EngineGuard guard(state_->runtime.scheduler());
  return state_->request->started();
}

Receipt Request::receipt() const { return state_ != nullptr ? state_->receipt : Receipt(); }

bool Request::Test() {
  RequestState* const state = state_.get();
  if (state == nullptr) return true;
  const core::EngineGuard guard(state->runtime.scheduler());
  const Claim claim({&state, 1});
  if (!state->runtime.engine().completion()->Test(*state->request)) return false;
  Report(*state);
  return true;
}

Receipt Request::Wait() {
  RequestState* const state = state_.get();
  if (state == nullptr) return {};
  const core::EngineGuard guard(state->runtime.scheduler());
  const Claim claim({&state, 1});
  state->runtime.engine().completion()->Wait(*state->request);
  Report(*state);
  return state->receipt;
}

void Request::Start() {
  constexpr char kNotPlanned[] = "the request is not persistent; make it with Communicator::Plan";
  if (state_ == nullptr) Refuse("Start", kNotPlanned);
  const core::EngineGuard guard(state_->runtime.scheduler());
  core::Request& request = *state_->request;
  if (!request.persistent() || request.kind() == core::RequestKind::kNull) {
    Refuse("Start", kNotPlanned);
  }
  if (request.started()) Refuse("Start", "the request is active; test or wait for it first");
  if (state_->logged != nullptr) return state_->runtime.logger()->Start(*state_);
  request.Start();
}

void Request::Cancel() {
  if (state_ == nullptr) return;
  const core::EngineGuard guard(state_->runtime.scheduler());
  CancelRun(*state_);
}

void Request::SetTimeout(std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds kMaxTimeout = std::chrono::years(100);  // Fits a Duration.
  if (timeout.count() <= 0) Refuse("SetTimeout", "the timeout must be positive");
  if (!active()) Refuse("SetTimeout", "the request is not active; start it first");
  const core::EngineGuard guard(state_->runtime.scheduler());
  if (state_->request->kind() == core::RequestKind::kGeneralized) {
    Refuse("SetTimeout", "a generalized request awaits no rank; fail its promise instead");
  }
  if (const auto* scheduled = dynamic_cast<const core::ScheduledRequest*>(state_->request)) {
    state_->runtime.timeouts().Set(*scheduled, std::min(timeout, kMaxTimeout));
  }
}

void Request::OnCompletion(Callback callback) {
  if (!active()) Refuse("OnCompletion", "the request is not active; start it first");
  if (!callback) Refuse("OnCompletion", "callback is empty; give a function");
  if (state_->has_callback) Refuse("OnCompletion", "this run has a callback already; it takes one");
  const core::EngineGuard guard(state_->runtime.scheduler());
  state_->has_callback = true;
  if (state_->runtime.logger() != nullptr) {
    state_->held_callback = std::move(callback);
  } else {
    state_->runtime.callbacks().Attach(*state_->request, std::move(callback));
  }
}

bool TestAll(std::span<Request> requests) {
  return CompleteBatch({core::CompletionCall::kAll, false}, requests) != core::kNoneComplete;
}

void WaitAll(std::span<Request> requests) {
  CompleteBatch({core::CompletionCall::kAll, true}, requests);
}

std::optional<size_t> TestAny(std::span<Request> requests) { return CompleteAny(false, requests); }
std::optional<size_t> WaitAny(std::span<Request> requests) { return CompleteAny(true, requests); }

std::span<size_t> TestSome(std::span<Request> requests, std::span<size_t> indices) {
  return CompleteSome(false, requests, indices);
}

std::span<size_t> WaitSome(std::span<Request> requests, std::span<size_t> indices) {
  return CompleteSome(true, requests, indices);
}

}  // namespace tutti
