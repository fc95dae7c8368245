// The eight test and wait calls. As a rule, one that has no token among its requests reaches the
// native MPI as the program made it, bad arguments included.

#include <optional>

#include "mpi/calls/batch.h"

namespace tutti::core::mpi {
namespace {

[[gnu::always_inline]] inline int CompleteToken(Session& state, Token& token, MPI_Request& handle,
                                                const Completing& given) {
  Request& request = *token.request;
  if (!given.call.waits) {
    *given.answer = state.completion->Test(request) ? 1 : 0;
    if (*given.answer == 0) {
      state.progress.DriveNative();
      return MPI_SUCCESS;
    }
  } else if (request.pending()) {
    const BlockingCall watched(given.entry(), given.site, MPI_COMM_NULL);
    state.completion->Wait(request);
  } else {
    state.completion->Wait(request);
  }
  state.progress.DriveNativeNowAndThen();
  return Conclude(token, handle, given.statuses);
}

// Takes a copy, so that the caller's arguments can stay in registers.
[[gnu::noinline]] int CompleteArray(const Completing given) {
  // A program that takes its requests one by one should not pay for the whole array each time.
  if (given.call.scope == CompletionCall::kAny && given.sound()) {
    MPI_Request* first = given.handles;
    while (*first == MPI_REQUEST_NULL) ++first;
    Token* token = session->tokens.FindIssued(*first);
    if (token != nullptr && token->request->started() && !token->request->pending()) {
      *given.indices = static_cast<int>(first - given.handles);
      return CompleteToken(*session, *token, *first, given);
    }
  }
  if (!given.call.waits) return Batch(given).Complete();
  const BlockingCall watched(given.entry(), given.site, MPI_COMM_NULL);
  return Batch(given).Complete();
}

[[gnu::always_inline]] inline int CompleteIfAnyToken(Session& state, const Completing& given) {
  if (given.call.scope == CompletionCall::kOne && given.sound()) {
    Token* token = state.tokens.FindIssued(*given.handles);
    return token != nullptr ? CompleteToken(state, *token, *given.handles, given) : kLeftToNative;
  }
  const std::span handles(given.handles, given.count);
  return state.tokens.AnyIssued(handles) ? CompleteArray(given) : kLeftToNative;
}

// See Session::interleaves. A test advances both libraries, and a wait is a series of those for as
// long as the engine has work. Not MPI_Waitall: MPICH's MPI_Testall fails on its own persistent
// collectives, and returns at the first error.
[[gnu::noinline]] int Interleave(const Completing given) {
  Session& state = *session;
  std::optional<BlockingCall> watched;
  if (given.call.waits) watched.emplace(given.entry(), given.site, MPI_COMM_NULL);
  int flag = 0;
  const Completing test = given.AsTest(flag);
  const bool testable = given.sound() && given.entry() != Entry::MPI_Waitall;
  while (testable && !state.scheduler.idle()) {
    int code = CompleteIfAnyToken(state, test);
    const bool all_native = code == kLeftToNative;
    if (all_native) {
      const ScopedUnlock unlocked(state.scheduler);
      code = test.PassTo(*native_functions);
    }
    if (code != MPI_SUCCESS || test.found() != kNoneComplete) return code;
    if (all_native) state.scheduler.Test();
    if (!given.call.waits) return code;
  }
  return CompleteIfAnyToken(state, given);
}

[[gnu::always_inline]] inline int OfferRequests(const Completing& given) try {
  Session& state = *session;
  const EngineGuard guard(state.scheduler);
  if (state.interleaves) [[unlikely]] {
    return Interleave(given);
  }
  return CompleteIfAnyToken(state, given);
} catch (const std::bad_alloc&) {
  return session->FailForLackOfMemory(MPI_COMM_WORLD);
}

[[gnu::always_inline]] inline int CompleteRequests(const Completing& given) {
  if (any_token_out.load(std::memory_order_relaxed) && given.count > 0 &&
      given.handles != nullptr) {
    const int code = OfferRequests(given);
    if (code != kLeftToNative) return code;
  }
  if (!given.call.waits) return given.PassTo(*native_functions);
  const BlockingCall watched(given.entry(), given.site, MPI_COMM_NULL);
  return given.PassTo(*native_functions);
}

}  // namespace

void ServeCompletionCalls() { TakeCompletionCalls<CompleteRequests>(); }

}  // namespace tutti::core::mpi
