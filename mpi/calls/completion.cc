// The eight test and wait calls. One that has no token among its requests reaches the native MPI as
// the program made it, bad arguments included.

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

[[gnu::always_inline]] inline int CompleteIfAnyToken(const Completing& given) try {
  Session& state = *session;
  const EngineGuard guard(state.scheduler);
  if (given.call.scope == CompletionCall::kOne && given.sound()) {
    Token* token = state.tokens.FindIssued(*given.handles);
    return token != nullptr ? CompleteToken(state, *token, *given.handles, given) : kLeftToNative;
  }
  const std::span handles(given.handles, given.count);
  return state.tokens.AnyIssued(handles) ? CompleteArray(given) : kLeftToNative;
} catch (const std::bad_alloc&) {
  return session->FailForLackOfMemory(MPI_COMM_WORLD);
}

[[gnu::always_inline]] inline int CompleteRequests(const Completing& given) {
  if (any_token_out.load(std::memory_order_relaxed) && given.count > 0 &&
      given.handles != nullptr) {
    const int code = CompleteIfAnyToken(given);
    if (code != kLeftToNative) return code;
  }
  if (!given.call.waits) return given.PassTo(*native_functions);
  const BlockingCall watched(given.entry(), given.site, MPI_COMM_NULL);
  return given.PassTo(*native_functions);
}

}  // namespace

void ServeCompletionCalls() { TakeCompletionCalls<CompleteRequests>(); }

}  // namespace tutti::core::mpi
