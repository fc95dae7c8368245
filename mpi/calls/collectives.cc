// The entry points of the collectives: every form of each, made from its one translation.

#include "mpi/calls/forms.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// No MPI error code is negative.
constexpr int kLeftToNative = -1;

template <CallForm kForm>
[[gnu::always_inline]] inline int Submit(Session& state, Communicator& communicator,
                                         const Call& call, MPI_Comm comm, MPI_Request* handle) {
  if constexpr (kForm == CallForm::kBlocking) {
    const absl::Status status = communicator.Run(call);
    state.progress.DriveNativeNowAndThen();
    return status.ok() ? MPI_SUCCESS : state.Fail(comm, status);
  }
  if (handle == nullptr) return state.Fail(comm, NullArgument(call.name));
  const absl::StatusOr<Request*> request =
      kForm == CallForm::kNonblocking ? communicator.Start(call) : communicator.Plan(call);
  if (!request.ok()) return state.Fail(comm, request.status());
  *handle = state.tokens.Issue(**request, comm);
  return MPI_SUCCESS;
}

// Who serves a call depends only on what all its ranks know, so they choose alike.
template <auto kTranslate, bool kOnEdges, CallForm kForm, class... Arguments>
[[gnu::hot, gnu::noinline]] int OfferToEngine(Entry entry, const void* site, MPI_Comm comm,
                                              MPI_Request* handle, Arguments... arguments) try {
  Session& state = *session;
  const EngineGuard guard(state.scheduler);
  Communicator* communicator = state.communicators.Find(comm);
  const Neighborhood* neighbors = kOnEdges && communicator != nullptr
                                      ? state.communicators.NeighborsOf(comm, *communicator)
                                      : nullptr;
  if (kOnEdges ? neighbors != nullptr : communicator != nullptr) {
    CallBuilder builder(state, communicator->rank(), communicator->size(), NameOf(entry),
                        neighbors);
    Call call = kTranslate(builder, arguments...);
    if (!builder.error().ok()) [[unlikely]] {
      if (builder.refuses_alone()) state.Skip(communicator->context(), call, kForm);
      return state.Fail(comm, builder.error());
    }
    call.name = NameOf(entry);
    call.site = site;
    if (state.Serves(call, kForm, communicator->team()) &&
        !(state.looks_closer && state.Diverts(communicator->context(), call, kForm))) {
      state.Count(entry, true);
      return Submit<kForm>(state, *communicator, call, comm, handle);
    }
  }
  state.Count(entry, false);
  return kLeftToNative;
} catch (const std::bad_alloc&) {
  return session->FailForLackOfMemory(comm);
}

// The MPI functions of one collective.
template <auto kTranslate, bool kOnEdges, template <class> class Passed>
struct Functions;

template <class... Arguments, Call (*kTranslate)(CallBuilder&, Arguments...), bool kOnEdges,
          template <class> class Passed>
struct Functions<kTranslate, kOnEdges, Passed> {
  template <CallForm kForm>
  [[gnu::always_inline]] static int Serve(Entry entry, MPI_Comm comm, MPI_Request* handle,
                                          Passed<Arguments>... arguments) {
    return OfferToEngine<kTranslate, kOnEdges, kForm, Arguments...>(
        entry, __builtin_return_address(0), comm, handle, arguments...);
  }

  template <Entry kEntry>
  static int Blocking(Passed<Arguments>... arguments, MPI_Comm comm) {
    const int code = Serve<CallForm::kBlocking>(kEntry, comm, nullptr, arguments...);
    if (code != kLeftToNative) return code;
    const BlockingCall call(kEntry, __builtin_return_address(0), comm);
    return CallNative(kEntry, arguments..., comm);
  }

  template <Entry kEntry>
  [[gnu::hot]] static int Nonblocking(Passed<Arguments>... arguments, MPI_Comm comm,
                                      MPI_Request* handle) {
    const int code = Serve<CallForm::kNonblocking>(kEntry, comm, handle, arguments...);
    return code != kLeftToNative ? code : CallNative(kEntry, arguments..., comm, handle);
  }

  template <Entry kEntry>
  static int Persistent(Passed<Arguments>... arguments, MPI_Comm comm, MPI_Info info,
                        MPI_Request* handle) {
    const int code = Serve<CallForm::kPersistent>(kEntry, comm, handle, arguments...);
    return code != kLeftToNative ? code : CallNative(kEntry, arguments..., comm, info, handle);
  }

  template <Entry kBlocking, Entry kNonblocking, Entry... kPersistent>
  static void Take() {
    SetTarget(kBlocking, Blocking<kBlocking>);
    SetTarget(kNonblocking, Nonblocking<kNonblocking>);
    (SetTarget(kPersistent, Persistent<kPersistent>), ...);
  }
};

template <auto kTranslate, template <class> class Passed>
using Global = Functions<kTranslate, false, Passed>;
template <auto kTranslate, template <class> class Passed>
using OnEdges = Functions<kTranslate, true, Passed>;

}  // namespace

void ServeCollectives() {
  ForEachCollective<Global>();
  ForEachNeighbourhoodCollective<OnEdges>();
}

}  // namespace tutti::core::mpi
