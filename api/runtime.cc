#include "api/runtime.h"

#include <exception>
#include <utility>

#include "api/access.h"
#include "api/errors.h"
#include "base/error.h"
#include "bootstrap/startup.h"

namespace tutti::detail {

Runtime::Runtime(std::unique_ptr<core::OutOfBand> out_of_band, Threads threads)
    : out_of_band_(std::move(out_of_band)),
      engine_(Checked(core::StartEngine(*out_of_band_, threads == Threads::kConcurrent
                                                           ? core::Threading::kMultiple
                                                           : core::Threading::kSerialized))),
      logger_(Logger::Open(*engine_, *out_of_band_, threads)),
      callbacks_(scheduler()),
      exceptions_at_start_(std::uncaught_exceptions()) {
  const core::EngineGuard guard(scheduler());
  auto timeouts = std::make_shared<core::Timeouts>(*engine_);
  timeouts_ = timeouts.get();
  engine_->Keep(std::move(timeouts));
}

Runtime::~Runtime() {
  if (logger_ != nullptr && !unwinding()) logger_->Finish();
  logger_.reset();
  {
    const core::EngineGuard guard(scheduler());
    timeouts_->Leave();
  }
  const absl::Status outcome = core::StopEngine(std::move(engine_));
  if (!outcome.ok() && !unwinding()) core::Notify(core::MessageOf(outcome));
}

bool Runtime::unwinding() const { return std::uncaught_exceptions() > exceptions_at_start_; }

Request Runtime::NewRequest(core::Request& request, bool receives) {
  RequestState& state = requests_.Take(*this);
  state.request = &request;
  state.receipt = {};
  state.receives = receives;
  state.has_callback = false;
  ++holders_;
  return Access::Wrap<Request>(state);
}

Communicator Runtime::NewCommunicator(std::unique_ptr<core::Communicator> owned) {
  if (owned == nullptr) return {};
  core::Communicator& communicator = *owned;
  auto* state = new CommunicatorState{*this, std::move(owned), communicator};
  if (logger_ != nullptr) logger_->Enrol(*state);
  ++holders_;
  return Access::Wrap<Communicator>(*state);
}

Communicator Runtime::NewWorld() {
  auto* state = new CommunicatorState{*this, nullptr, engine_->world()};
  if (logger_ != nullptr) logger_->EnrolWorld(*state);
  ++holders_;
  return Access::Wrap<Communicator>(*state);
}

Promise Runtime::NewPromise(core::GeneralizedRequest& request) {
  ++holders_;
  return Access::Wrap<Promise>(*new PromiseState{*this, &request});
}

Receipt Await(Runtime& runtime, core::Request& request) {
  runtime.engine().completion()->Wait(request);
  const Receipt receipt = ReceiptOf(request);
  const absl::Status outcome = request.status();
  request.Retire();
  Check(outcome);
  return receipt;
}

std::optional<Receipt> Look(CommunicatorState& state, int source, int tag) {
  const std::optional<core::Receipt> seen = Checked(state.communicator.Probe(source, tag));
  if (!seen) return std::nullopt;
  return ReceiptOf(*seen);
}

Receipt AwaitArrival(CommunicatorState& state, int source, int tag) {
  Receipt receipt;
  state.runtime.scheduler().WaitUntil([&] {
    const std::optional<Receipt> seen = Look(state, source, tag);
    if (seen) receipt = *seen;
    return seen.has_value();
  });
  return receipt;
}

}  // namespace tutti::detail
