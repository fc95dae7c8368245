// The requests of one test or wait call, from the public handles to the completion table and back.
#pragma once

#include <span>

#include "api/runtime.h"
#include "request/completion.h"

namespace tutti::detail {

// Marks requests for the length of a call, which keeps pointers into the engine while the program's
// callbacks run. Throws if another call has one of them. Null entries are passed over.
class Claim {
 public:
  explicit Claim(std::span<RequestState* const> states) : states_(states) {
    for (const RequestState* state : states_) {
      if (state != nullptr && state->claimed) RefuseSecondClaim();
    }
    Mark(true);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { Mark(false); }

 private:
  [[noreturn]] static void RefuseSecondClaim();

  void Mark(bool claimed) const {
    for (RequestState* state : states_) {
      if (state != nullptr) state->claimed = claimed;
    }
  }

  std::span<RequestState* const> states_;
};

// For a started request that is not pending, once in each run.
Ending Conclude(RequestState& state);

// Ends the run of a request that is not pending, runs the callbacks that are due, and throws if the
// operation failed. Every completion that the program sees goes through here.
void Report(RequestState& state);

// Makes the call and reports what it completes, or only the first of those that failed. Returns
// what the completion table does, and fills `completed` if the call picks.
int CompleteBatch(core::CompletionCall call, std::span<Request> requests,
                  std::span<size_t> completed = {});

}  // namespace tutti::detail
