// Gives each call of a collective to the engine or to the native MPI.
//
// The compiler keeps a call in registers, and folds all that follows from its collective, only as
// long as nothing out of line gets its address. So what is out of line gets a copy.

#include "mpi/calls/call_builder.h"
#include "mpi/calls/forms.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

[[gnu::always_inline]] inline int Submit(Session& state, Communicator& communicator,
                                         const Call& call, const Invocation& given) {
  if (given.form == CallForm::kBlocking) {
    const absl::Status status = communicator.Run(call);
    state.progress.DriveNativeNowAndThen();
    return status.ok() ? MPI_SUCCESS : state.Fail(given.comm, status);
  }
  if (given.request == nullptr) return state.Fail(given.comm, NullArgument(call.name));
  const absl::StatusOr<Request*> request = given.form == CallForm::kNonblocking
                                               ? communicator.Start(call)
                                               : communicator.Plan(call.Copy());
  if (!request.ok()) return state.Fail(given.comm, request.status());
  *given.request = state.tokens.Issue(**request, given.comm);
  return MPI_SUCCESS;
}

[[gnu::always_inline]] inline bool MovesNothingAlone(const Invocation& given) {
  return !Reduces(given.collective) && given.input.base == MPI_IN_PLACE &&
         given.output.base != MPI_BOTTOM;
}

// Who serves a call depends only on what all its ranks know, so they choose alike.
[[gnu::always_inline]] inline int OfferToEngine(const Invocation& given) try {
  Session& state = *session;
  const EngineGuard guard(state.scheduler);
  Communicator* communicator = state.communicators.Find(given.comm);
  const bool on_edges = IsNeighborhood(given.collective);
  const Neighborhood* neighbors = on_edges && communicator != nullptr
                                      ? state.communicators.NeighborsOf(given.comm, *communicator)
                                      : nullptr;
  if (on_edges ? neighbors != nullptr : communicator != nullptr) [[likely]] {
    CallBuilder builder(state, communicator->rank(), communicator->size(), NameOf(given.entry),
                        neighbors);
    if (communicator->size() == 1 && MovesNothingAlone(given)) builder.TakeNewTypesAsBytes();
    BlockLists lists;
    Call call = builder.Translate(given, lists);
    if (!builder.error().ok()) [[unlikely]] {
      if (builder.refuses_alone()) state.Skip(communicator->context(), call.Copy(), given.form);
      return state.Fail(given.comm, builder.error());
    }
    if (state.Serves(call, given.form, communicator->team()) &&
        !(state.looks_closer && state.Diverts(communicator->context(), call.Copy(), given.form))) {
      state.Count(given.entry, true);
      return Submit(state, *communicator, call, given);
    }
  }
  state.Count(given.entry, false);
  return kLeftToNative;
} catch (const std::bad_alloc&) {
  return session->FailForLackOfMemory(given.comm);
}

[[gnu::noinline]] int OfferUncommon(const Invocation& given) { return OfferToEngine(given); }

struct Server {
  static bool Takes(Collective /*collective*/, CallForm /*form*/) { return true; }

  template <bool kCommon, class Function>
  [[gnu::always_inline]] static int Handle(const Invocation& given, const Function& pass_on) {
    const int code = kCommon ? OfferToEngine(given) : OfferUncommon(given);
    if (code != kLeftToNative) return code;
    if (given.form != CallForm::kBlocking) return pass_on(*native_functions);
    const BlockingCall call(given.entry, given.site, given.comm);
    return pass_on(*native_functions);
  }
};

}  // namespace

void ServeCollectives() { TakeCollectives<Server>(); }

}  // namespace tutti::core::mpi
