// Every operation of the API enters the engine here, or is handed to the logger.
#include <string>

#include "api/access.h"
#include "api/errors.h"
#include "api/runtime.h"
#include "api/translation.h"

namespace tutti {
namespace {

using detail::Access;
using detail::Arguments;
using detail::Checked;
using detail::CommunicatorState;
using detail::Logger;
using detail::StateOf;

static_assert(kAnySource == core::kAnySource && kNobody == core::kNobody &&
              kAnyTag == core::kAnyTag && kNoColor == core::kNoColor);

detail::CollectiveTranslation Translate(CommunicatorState& state, const Arguments& arguments) {
  return {arguments, state.rank, state.size, state.neighbors(), state.runtime.scheduler().blocks()};
}

core::Request& PostMessage(CommunicatorState& state, const Arguments& arguments,
                           core::Persistence persistence) {
  const auto post = arguments.verb == detail::Verb::kSend ? &core::Communicator::Send
                                                          : &core::Communicator::Receive;
  return *Checked((state.communicator.*post)(detail::TranslateMessage(arguments), arguments.rank,
                                             arguments.tag, persistence));
}

Request Post(CommunicatorState& state, const Arguments& arguments, core::Persistence persistence) {
  const core::EngineGuard guard(state.runtime.scheduler());
  if (Logger* logger = state.runtime.logger()) return logger->Post(state, arguments, persistence);
  if (detail::IsMessage(arguments.verb)) {
    return state.runtime.NewRequest(PostMessage(state, arguments, persistence),
                                    arguments.verb == detail::Verb::kReceive);
  }
  const detail::CollectiveTranslation translation = Translate(state, arguments);
  return state.runtime.NewRequest(*Checked(persistence == core::Persistence::kOnce
                                               ? state.communicator.Start(translation.call())
                                               : state.communicator.Plan(translation.call())));
}

}  // namespace

void detail::Release(CommunicatorState* state) noexcept {
  state->runtime.Drop([state] { delete state; });
}

int Communicator::rank() const { return StateOf(*this).rank; }
int Communicator::size() const { return StateOf(*this).size; }

void Communicator::SetName(std::string_view name) {
  CommunicatorState& state = StateOf(*this);
  const core::EngineGuard guard(state.runtime.scheduler());
  state.communicator.SetName(std::string(name));
}

Receipt Communicator::Run(Call&& call) {
  CommunicatorState& state = StateOf(*this);
  const Arguments& arguments = Access::Of(call);
  const core::EngineGuard guard(state.runtime.scheduler());
  if (Logger* logger = state.runtime.logger()) return logger->Run(state, arguments);
  if (detail::IsMessage(arguments.verb)) {
    return Await(state.runtime, PostMessage(state, arguments, core::Persistence::kOnce));
  }
  detail::Check(state.communicator.Run(Translate(state, arguments).call()));
  return {};
}

Request Communicator::Start(Call&& call) {
  return Post(StateOf(*this), Access::Of(call), core::Persistence::kOnce);
}

Request Communicator::Plan(Call&& call) {
  return Post(StateOf(*this), Access::Of(call), core::Persistence::kPersistent);
}

std::optional<Receipt> Communicator::TryProbe(int source, int tag) {
  CommunicatorState& state = StateOf(*this);
  const core::EngineGuard guard(state.runtime.scheduler());
  if (Logger* logger = state.runtime.logger()) return logger->TryProbe(state, source, tag);
  return Look(state, source, tag);
}

Receipt Communicator::Probe(int source, int tag) {
  CommunicatorState& state = StateOf(*this);
  const core::EngineGuard guard(state.runtime.scheduler());
  if (Logger* logger = state.runtime.logger()) return logger->Probe(state, source, tag);
  return AwaitArrival(state, source, tag);
}

Communicator Communicator::Duplicate() {
  auto [duplicate, request] = StartDuplicate();
  request.Wait();
  return std::move(duplicate);
}

std::pair<Communicator, Request> Communicator::StartDuplicate() {
  CommunicatorState& state = StateOf(*this);
  const core::EngineGuard guard(state.runtime.scheduler());
  std::unique_ptr<core::Communicator> child;
  if (Logger* logger = state.runtime.logger()) logger->Announce(state);
  core::Request& request = state.communicator.Duplicate(child);
  Communicator duplicate = state.runtime.NewCommunicator(std::move(child));
  StateOf(duplicate).shape = state.shape;
  StateOf(duplicate).coordinates = state.coordinates;
  return {std::move(duplicate), state.runtime.NewRequest(request)};
}

Communicator Communicator::Split(int color, int key) {
  CommunicatorState& state = StateOf(*this);
  const core::EngineGuard guard(state.runtime.scheduler());
  std::unique_ptr<core::Communicator> child;
  if (Logger* logger = state.runtime.logger()) logger->Announce(state);
  Await(state.runtime, *Checked(state.communicator.Split(color, key, child)));
  return state.runtime.NewCommunicator(std::move(child));
}

}  // namespace tutti
