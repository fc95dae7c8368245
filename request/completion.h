// The eight test and wait calls, behind a table that layers replace, chain to and restore.
#pragma once

#include <cstdint>
#include <span>

#include "request/request.h"

namespace tutti::core {

using Requests = std::span<Request* const>;

// One of the eight.
struct CompletionCall {
  enum Scope : uint8_t { kOne, kAny, kAll, kSome };

  // Whether it says which requests have completed.
  constexpr bool picks() const { return scope == kAny || scope == kSome; }

  Scope scope;
  bool waits;
};

// What a call returns besides a count.
inline constexpr int kNoneStarted = -1;   // Only if it picks.
inline constexpr int kNoneComplete = -2;  // Only if it does not wait. For kAll: not all are.

// The calls make progress and report. It is for their caller to read and Retire what completed.
class CompletionTable {
 public:
  virtual ~CompletionTable() = default;

  // Returns how many `indices` it has filled. kAny needs room for one, and kSome for all.
  virtual int Complete(CompletionCall call, Requests requests, std::span<int> indices) = 0;

  // Short for the calls on one request. A table may have a quicker way to wait.
  virtual void Wait(Request& request) { Complete({CompletionCall::kOne, true}, {{&request}}, {}); }
  bool Test(Request& request) {
    return Complete({CompletionCall::kOne, false}, {{&request}}, {}) != kNoneComplete;
  }
};

// The table now in force.
class Completion {
 public:
  explicit Completion(CompletionTable& base) : top_(&base) {}
  CompletionTable* operator->() const { return top_; }

 private:
  friend class CompletionLayer;
  CompletionTable* top_;
};

// In force from construction to destruction. Layers may leave in any order. A layer passes calls
// on to the table that it saved, through below().
class CompletionLayer : public CompletionTable {
 public:
  explicit CompletionLayer(Completion& completion);
  CompletionLayer(const CompletionLayer&) = delete;
  CompletionLayer& operator=(const CompletionLayer&) = delete;
  ~CompletionLayer() override;

 protected:
  CompletionTable& below() const { return *below_; }

 private:
  Completion& completion_;
  CompletionTable* below_;
};

// What a call returns for the requests as they are now, with no progress made.
int FindComplete(CompletionCall call, Requests requests, std::span<int> indices);

}  // namespace tutti::core
