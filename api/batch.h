// The requests of one test or wait call, from the public handles to the completion table and back.
#pragma once

#include <span>

#include "api/pooled_array.h"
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

// Holds the engine lock too.
class Batch {
 public:
  // Null if none of the requests has ever been started or planned.
  static Runtime* RuntimeOf(std::span<Request> requests);

  Batch(Runtime& runtime, std::span<Request> requests);

  core::CompletionTable& table() const { return *runtime_.engine().completion().operator->(); }
  core::Requests requests() const { return requests_.span(); }
  std::span<int> indices() const { return indices_.span(); }
  // The front of indices(), by what a call that fills them returned.
  std::span<const int> Listed(int count) const;

  // Reports the requests at `completed`, or only the first of them that failed.
  void ReportSome(std::span<const int> completed) const;
  void ReportAll() const;

 private:
  core::EngineGuard guard_;
  Runtime& runtime_;
  PooledArray<RequestState*> states_;
  Claim claim_;
  PooledArray<core::Request*> requests_;
  PooledArray<int> indices_;
};

}  // namespace tutti::detail
