#include "api/logger.h"

#include <utility>

#include "api/access.h"
#include "api/errors.h"
#include "api/runtime.h"
#include "api/translation.h"
#include "base/error.h"
#include "coll/ml/call/validation.h"
#include "replay/collectives.h"
#include "replay/open_journal.h"

namespace tutti::detail {
namespace {

namespace replay = core::replay;
using core::Persistence;
using replay::Action;

static_assert(replay::kAny == kAnySource && replay::kAny == kAnyTag && replay::kNoPeer == kNobody);

replay::Outcome OutcomeOf(const Receipt& receipt) {
  return {.source = receipt.source,
          .tag = receipt.tag,
          .bytes = receipt.bytes,
          .cancelled = receipt.cancelled};
}

replay::Outcome OutcomeOf(const core::Request& request) {
  replay::Outcome outcome = OutcomeOf(ReceiptOf(request));
  if (!request.status().ok()) outcome.error = static_cast<int>(core::FaultOf(request.status()));
  return outcome;
}

Receipt ReceiptFrom(const replay::Outcome& outcome) {
  return {outcome.source, outcome.tag, outcome.bytes, outcome.cancelled};
}

replay::CallEvent CallEventOf(Action action, const CommunicatorState& state,
                              const Arguments& arguments) {
  return {action, arguments.rank, arguments.tag, state.number};
}

// A rank that does not exist goes to the engine as it is, to be refused as in the recorded run.
int UnlessInvalid(int steered, int given, const CommunicatorState& state) {
  return given < kNobody || given >= state.size ? given : steered;
}

}  // namespace

std::unique_ptr<Logger> Logger::Open(core::Engine& engine, core::OutOfBand& out_of_band,
                                     Threads threads) {
  const core::Settings& settings = engine.settings();
  if (threads == Threads::kConcurrent && !(settings.record.empty() && settings.replay.empty())) {
    Refuse("Session", "concurrent calls cannot be recorded or replayed; use Threads::kOneAtATime");
  }
  auto journal = Checked(replay::OpenJournal(settings, replay::Interface::kApi, out_of_band));
  return journal ? std::make_unique<Logger>(engine, *std::move(journal)) : nullptr;
}

auto Logger::PeekAt(const core::Request& request) const {
  return [&scheduler = engine_.scheduler(), &request]() -> std::optional<replay::Outcome> {
    if (request.pending()) scheduler.Test();
    return request.pending() ? std::nullopt : std::optional(OutcomeOf(request));
  };
}

void Logger::EnrolWorld(CommunicatorState& world) const {
  world.rank = journal_.header().rank;
  world.size = journal_.header().ranks;
}

void Logger::Announce(const CommunicatorState& parent) {
  journal_.Stamp({.action = Action::kNewCommunicator, .communicator = parent.number});
}

void Logger::Enrol(CommunicatorState& child) {
  child.number = ++communicators_;
  journal_.Recall({{&child.rank, 1}, {&child.size, 1}});
}

// A blocking call is one call, so its wait is not the layer's business.
void Logger::Await(const core::Request& request) const {
  engine_.scheduler().WaitUntil([&] { return !request.pending(); });
}

[[gnu::flatten]] void Logger::RunSend(CommunicatorState& state, const Arguments& arguments) {
  core::Request& request = LaunchSend(state, arguments, Persistence::kOnce);
  Await(request);
  const absl::Status status = request.status();
  request.Retire();
  Check(status);
}

// A peer may be waiting for the answer, so the usual way does without an Activity.
[[gnu::flatten]] Receipt Logger::RunReceive(CommunicatorState& state, const Arguments& arguments) {
  const core::Buffer buffer = TranslateMessage(arguments);
  const replay::CallEvent call = CallEventOf(Action::kReceive, state, arguments);
  if (journal_.has_payloads() || !journal_.TryStampAgain(call)) return RunAfresh(state, arguments);
  const replay::Tick clock = journal_.clock();
  core::Request& request = *Checked(
      state.communicator.Receive(buffer, arguments.rank, arguments.tag, Persistence::kOnce));
  Await(request);
  const Receipt receipt = ReceiptOf(request.receipt());
  if (!request.status().ok() || !journal_.TryConcludeAgain(clock, OutcomeOf(receipt)))
      [[unlikely]] {
    return ConcludeAndRetire({.call = call, .clock = clock}, request);
  }
  request.Retire();
  return receipt;
}

[[gnu::noinline]] Receipt Logger::RunAfresh(CommunicatorState& state, const Arguments& arguments) {
  replay::Activity activity;
  core::Request& request = Launch(activity, state, arguments, Persistence::kOnce);
  Await(request);
  return ConcludeAndRetire(activity, request);
}

[[gnu::noinline]] Receipt Logger::ConcludeAndRetire(const replay::Activity& activity,
                                                    core::Request& request) {
  const Ending ending = Conclude(activity, request);
  request.Retire();
  Check(ending.status);
  return ending.receipt;
}

Request Logger::Post(CommunicatorState& state, const Arguments& arguments,
                     Persistence persistence) {
  auto operation = std::make_unique<LoggedOperation>();
  core::Request& request = Launch(operation->activity, state, arguments, persistence);
  if (persistence == Persistence::kPersistent && IsMessage(arguments.verb)) {
    const core::Buffer buffer = TranslateMessage(arguments);
    operation->context = core::LocalRef<core::CollectiveContext>(&state.communicator.context());
    operation->message = {buffer, journal_.alone() ? kNobody : arguments.rank, arguments.tag};
    operation->kept_type = core::Ref<core::Datatype>(buffer.type);
  }
  if (operation->receives() && request.started()) {
    journal_.Watch(operation->activity, PeekAt(request));
  }
  Request handle = state.runtime.NewRequest(request, operation->receives());
  Access::StateOf(handle)->logged = std::move(operation);
  return handle;
}

core::Request& Logger::Launch(replay::Activity& activity, CommunicatorState& state,
                              const Arguments& arguments, Persistence persistence) {
  if (!IsMessage(arguments.verb)) return LaunchCollective(activity, state, arguments, persistence);
  if (arguments.verb != Verb::kSend) return LaunchReceive(activity, state, arguments, persistence);
  activity.call = CallEventOf(Action::kSend, state, arguments);
  return LaunchSend(state, arguments, persistence);
}

core::Request& Logger::LaunchSend(CommunicatorState& state, const Arguments& arguments,
                                  Persistence persistence) {
  const core::Buffer buffer = TranslateMessage(arguments);
  const int peer =
      journal_.alone() ? UnlessInvalid(kNobody, arguments.rank, state) : arguments.rank;
  if (persistence == Persistence::kOnce)
    journal_.Stamp(CallEventOf(Action::kSend, state, arguments));
  return *Checked(state.communicator.Send(buffer, peer, arguments.tag, persistence));
}

core::Request& Logger::LaunchReceive(replay::Activity& activity, CommunicatorState& state,
                                     const Arguments& arguments, Persistence persistence) {
  const core::Buffer buffer = TranslateMessage(arguments);
  activity.call = CallEventOf(Action::kReceive, state, arguments);
  if (journal_.has_payloads()) activity.receive_area.Add(buffer.Whole(), buffer.type);

  int peer = journal_.alone() ? kNobody : arguments.rank;
  if (persistence == Persistence::kOnce) peer = journal_.Begin(activity);
  peer = UnlessInvalid(peer, arguments.rank, state);
  return *Checked(state.communicator.Receive(buffer, peer, arguments.tag, persistence));
}

core::Request& Logger::LaunchCollective(replay::Activity& activity, CommunicatorState& state,
                                        const Arguments& arguments, Persistence persistence) {
  const CollectiveTranslation translation(arguments, state.rank, state.size, state.neighbors(),
                                          engine_.scheduler().blocks());
  const core::Call& call = translation.call();
  Check(core::Validate(call, state.rank, state.size));
  activity.call = replay::CallEventOf(call, state.number);
  if (journal_.has_payloads())
    activity.receive_area = replay::ReceiveAreaOf(call, state.rank, state.size);

  const bool once = persistence == Persistence::kOnce;
  if (once) journal_.Begin(activity);
  if (!journal_.alone()) {
    return *Checked(once ? state.communicator.Start(call) : state.communicator.Plan(call));
  }
  core::Request& nothing = engine_.plain_requests().NewNoop(persistence);
  if (once) nothing.Start();
  return nothing;
}

std::optional<Receipt> Logger::TryProbe(CommunicatorState& state, int source, int tag) {
  replay::Activity probe = {.call = {Action::kTryProbe, source, tag, state.number}};
  if (UnlessInvalid(kNobody, source, state) != kNobody) return Look(state, source, tag);
  std::optional<Receipt> seen;
  journal_.TryProbe(
      probe, [&] { return (seen = Look(state, source, tag)).has_value(); },
      [&](int logged) { seen = AwaitArrival(state, logged, tag); });
  if (!seen) return std::nullopt;
  return Conclude(probe, *seen);
}

Receipt Logger::Probe(CommunicatorState& state, int source, int tag) {
  replay::Activity probe = {.call = {Action::kProbe, source, tag, state.number}};
  const int steered = UnlessInvalid(journal_.Begin(probe), source, state);
  return Conclude(probe, AwaitArrival(state, steered, tag));
}

Receipt Logger::Conclude(const replay::Activity& probe, const Receipt& seen) {
  return ReceiptFrom(journal_.Conclude(probe, OutcomeOf(seen)));
}

void Logger::Start(RequestState& state) {
  LoggedOperation& operation = *state.logged;
  const int source = journal_.Begin(operation.activity);
  if (operation.receives() && source != operation.message.peer) {
    operation.message.peer = source;
    core::Request* steered = Checked(engine_.point_to_point().Receive(
        *operation.context, operation.message, Persistence::kPersistent));
    std::exchange(state.request, steered)->Free();
  }
  state.request->Start();
  if (operation.receives()) journal_.Watch(operation.activity, PeekAt(*state.request));
}

void Logger::Cancel(RequestState& state) {
  core::Request& request = *state.request;
  if (!state.logged->receives() || !request.started()) return;
  journal_.Cancel(state.logged->activity, [&] { request.Cancel(); }, PeekAt(request));
}

Ending Logger::Conclude(const replay::Activity& activity, const core::Request& request) {
  if (activity.call.action == Action::kSend) return {.status = request.status()};
  const replay::Outcome outcome = journal_.Conclude(activity, OutcomeOf(request));
  if (!journal_.alone() || outcome.error == 0) return {ReceiptFrom(outcome), request.status()};
  return {ReceiptFrom(outcome), core::Error(static_cast<core::Fault>(outcome.error),
                                            "this operation failed in the recorded run")};
}

}  // namespace tutti::detail
