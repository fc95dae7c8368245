// The MPI_Request handles that stand for the engine's requests.
//
// A token is a generalized request of the host, made once and reused. So it differs from all the
// host's other handles and converts to Fortran and back like them. It is complete from the start,
// so that a host call that gets hold of one calls back at once; that ends the job with a message,
// because the host would report an operation complete that is not.
#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <span>

#include "coll/sched/scheduler.h"
#include "mpi/handle_map.h"
#include "mpi/host.h"
#include "request/request.h"

namespace tutti::core::mpi {

struct alignas(32) Token {
  MPI_Request handle = MPI_REQUEST_NULL;
  MPI_Comm comm = MPI_COMM_NULL;  // Whose error handler applies.
  Request* request = nullptr;     // Null while the token is idle.
  Token* next_idle = nullptr;
};

class Tokens {
 public:
  explicit Tokens(Scheduler& scheduler) : scheduler_(scheduler) {}
  ~Tokens();

  // May be asked outside a Visit. With none out, the engine has nothing to do with a request.
  bool any_out() const { return out_.load(std::memory_order_relaxed) != 0; }

  MPI_Request Issue(Request& request, MPI_Comm comm) {
    Token& token = idle_ != nullptr ? *std::exchange(idle_, idle_->next_idle) : Mint();
    token.request = &request;
    token.comm = comm;
    Count(+1);
    return token.handle;
  }

  // Null for the host's own requests.
  Token* FindIssued(MPI_Request handle) {
    Token* token = by_handle_.Find(handle);
    return token != nullptr && token->request != nullptr ? token : nullptr;
  }

  bool AnyAmong(std::span<const MPI_Request> handles) {
    return std::ranges::any_of(handles, [&](MPI_Request handle) { return FindIssued(handle); });
  }

  // A program with few requests at a time uses only the oldest tokens.
  template <class Function>
  void ForFirstIssued(const Function& function) const {
    constexpr size_t kFew = 8;
    for (size_t i = 0; i < std::min(all_.size(), kFew); ++i) {
      if (all_[i].request != nullptr) function(all_[i]);
    }
  }

  void Return(Token& token) {
    token.request = nullptr;
    token.next_idle = std::exchange(idle_, &token);
    Count(-1);
  }

 private:
  // The gate orders the writers.
  void Count(int change) {
    out_.store(out_.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
  Token& Mint();
  static int OnHostAccess(void* state);

  std::atomic<int> out_ = 0;
  bool closing_ = false;
  Token* idle_ = nullptr;
  HandleMap<MPI_Request, Token> by_handle_;
  Scheduler& scheduler_;
  std::deque<Token> all_;
};

}  // namespace tutti::core::mpi
