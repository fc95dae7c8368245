#include <utility>

#include "api/errors.h"
#include "api/runtime.h"
#include "base/error.h"

namespace tutti {
namespace {

void Settle(detail::PromiseState* state, const absl::Status& outcome) {
  if (state == nullptr || state->request == nullptr) {
    detail::Refuse("Promise", "it is not open; each one is fulfilled or failed once");
  }
  const core::EngineGuard guard(state->runtime.scheduler());
  std::exchange(state->request, nullptr)->Fulfil(outcome);
}

}  // namespace

void detail::Release(PromiseState* state) noexcept {
  if (state->request != nullptr) {
    Settle(state, core::Error(core::Fault::kSystem, "a promise was destroyed while still open"));
  }
  state->runtime.Drop([state] { delete state; });
}

void Promise::Fulfil() { Settle(state_.get(), absl::OkStatus()); }

void Promise::Fail(std::string_view message) {
  Settle(state_.get(), core::Error(core::Fault::kSystem, message));
}

}  // namespace tutti
