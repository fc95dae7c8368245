// The calls of the API while the run is recorded or replayed.
#pragma once

#include <memory>
#include <optional>

#include "api/callbacks.h"
#include "comm/engine.h"
#include "replay/journal.h"
#include "replay/layer.h"
#include "transport/out_of_band.h"
#include "tutti/tutti.h"

namespace tutti::detail {

// What the logger keeps beside the request of a message or a collective.
struct LoggedOperation {
  bool receives() const { return activity.call.action == core::replay::Action::kReceive; }

  core::replay::Activity activity;
  // Enough to plan a receive again, with another source.
  core::LocalRef<core::CollectiveContext> context;
  core::MessageRequest::Arguments message;
  core::Ref<core::Datatype> kept_type;
};

// Used under the engine lock.
class Logger {
 public:
  // Null unless the settings ask for one. Collective.
  static std::unique_ptr<Logger> Open(core::Engine& engine, core::OutOfBand& out_of_band,
                                      Threads threads);
  Logger(core::Engine& engine, core::replay::Journal journal)
      : engine_(engine), journal_(std::move(journal)), layer_(engine.completion(), journal_) {}

  void Finish() { journal_.Finish(); }

  void EnrolWorld(CommunicatorState& world) const;
  // Before and after a communicator is made.
  void Announce(const CommunicatorState& parent);
  void Enrol(CommunicatorState& child);

  Receipt Run(CommunicatorState& state, const Arguments& arguments) {
    if (arguments.verb == Verb::kReceive) return RunReceive(state, arguments);
    if (arguments.verb != Verb::kSend) return RunAfresh(state, arguments);
    RunSend(state, arguments);
    return {};
  }
  Request Post(CommunicatorState& state, const Arguments& arguments, core::Persistence persistence);
  std::optional<Receipt> TryProbe(CommunicatorState& state, int source, int tag);
  Receipt Probe(CommunicatorState& state, int source, int tag);

  // These need `state.logged`.
  void Start(RequestState& state);
  void Cancel(RequestState& state);

  // Whether a rank that is alone is about to hear that the operation failed.
  bool FailsNext(const LoggedOperation& operation) const {
    return journal_.FailsNext(operation.activity);
  }
  Ending Conclude(const core::replay::Activity& activity, const core::Request& request);

 private:
  void RunSend(CommunicatorState& state, const Arguments& arguments);
  Receipt RunReceive(CommunicatorState& state, const Arguments& arguments);
  Receipt RunAfresh(CommunicatorState& state, const Arguments& arguments);
  Receipt ConcludeAndRetire(const core::replay::Activity& activity, core::Request& request);
  void Await(const core::Request& request) const;
  core::Request& Launch(core::replay::Activity& activity, CommunicatorState& state,
                        const Arguments& arguments, core::Persistence persistence);
  core::Request& LaunchSend(CommunicatorState& state, const Arguments& arguments,
                            core::Persistence persistence);
  core::Request& LaunchReceive(core::replay::Activity& activity, CommunicatorState& state,
                               const Arguments& arguments, core::Persistence persistence);
  core::Request& LaunchCollective(core::replay::Activity& activity, CommunicatorState& state,
                                  const Arguments& arguments, core::Persistence persistence);
  Receipt Conclude(const core::replay::Activity& probe, const Receipt& seen);
  auto PeekAt(const core::Request& request) const;

  core::Engine& engine_;
  core::replay::Journal journal_;
  core::replay::JournalLayer layer_;
  int communicators_ = 0;
};

}  // namespace tutti::detail
