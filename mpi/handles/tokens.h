// The MPI_Request handles that stand for the engine's requests.
//
// A token is a request of the native MPI. So it differs from all the others, and converts to
// Fortran and back like them. Most are generalized requests, made once and reused.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

#include "base/object_pool.h"
#include "coll/sched/scheduler.h"
#include "mpi/handles/handle_map.h"
#include "mpi/native.h"
#include "request/request.h"

namespace tutti::core::mpi {

// May be read without the engine lock and the session. While it is false, all requests are the
// native MPI's.
inline std::atomic<bool> any_token_out = false;

struct alignas(32) Token {
  MPI_Request handle = MPI_REQUEST_NULL;
  MPI_Comm comm = MPI_COMM_NULL;  // Whose error handler applies.
  Request* request = nullptr;     // Null while the token is idle.
  bool reusable = true;
};

class Tokens {
 public:
  explicit Tokens(Scheduler& scheduler) : scheduler_(scheduler) {}
  ~Tokens();

  MPI_Request Issue(Request& request, MPI_Comm comm) {
    Token& token = request.persistent() && native_is_open_mpi ? MintPersistent() : TakeReusable();
    token.request = &request;
    token.comm = comm;
    const uintptr_t key = KeyOf(token.handle);
    lowest_ = out_ == 0 ? key : std::min(lowest_, key);
    highest_ = out_ == 0 ? key : std::max(highest_, key);
    ++out_;
    any_token_out.store(true, std::memory_order_release);
    return token.handle;
  }

  // Null for the native MPI's own requests.
  Token* FindIssued(MPI_Request handle) {
    Token* token = by_handle_.Find(handle);
    return token != nullptr && token->request != nullptr ? token : nullptr;
  }

  // The range rules out most other handles, at the cost of a comparison.
  bool AnyIssued(std::span<const MPI_Request> handles) {
    const uintptr_t lowest = lowest_;
    const uintptr_t spread = highest_ - lowest;
    return std::ranges::any_of(handles, [=, this](MPI_Request handle) {
      return KeyOf(handle) - lowest <= spread && FindIssued(handle) != nullptr;
    });
  }

  void Return(Token& token) {
    token.request = nullptr;
    if (--out_ == 0) any_token_out.store(false, std::memory_order_relaxed);
    token.reusable ? reusable_.Return(token) : Destroy(token);
  }

 private:
  Token& TakeReusable() {
    Token& token = reusable_.Take();
    if (token.handle == MPI_REQUEST_NULL) MintGeneralized(token);
    return token;
  }
  void MintGeneralized(Token& token);
  Token& MintPersistent();
  void Destroy(Token& token);
  static int OnNativeAccess(void* state);

  size_t out_ = 0;
  uintptr_t lowest_ = 0;  // Of the handles issued since none was out.
  uintptr_t highest_ = 0;
  HandleMap<MPI_Request, Token> by_handle_;
  ObjectPool<Token> reusable_;
  ObjectPool<Token> persistent_;
  Scheduler& scheduler_;
  std::vector<MPI_Request> generalized_;
  static inline bool closed_ = false;
};

}  // namespace tutti::core::mpi
