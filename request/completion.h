// The eight test and wait calls, behind a table that layers replace, chain to and restore.
#pragma once

#include <span>

#include "request/request.h"

namespace tutti::core {

using Requests = std::span<Request* const>;

// What the any and some calls return besides an index or a count.
inline constexpr int kNoneStarted = -1;
inline constexpr int kNoneComplete = -2;  // TestAny only; TestSome counts 0.

// The calls make progress and report. It is for their caller to read and Retire what completed.
class CompletionTable {
 public:
  virtual ~CompletionTable() = default;

  virtual bool Test(Request& request) = 0;
  virtual void Wait(Request& request) = 0;
  virtual int TestAny(Requests requests) = 0;
  virtual int WaitAny(Requests requests) = 0;
  virtual bool TestAll(Requests requests) = 0;
  virtual void WaitAll(Requests requests) = 0;
  // `indices` is as long as `requests`.
  virtual int TestSome(Requests requests, std::span<int> indices) = 0;
  virtual int WaitSome(Requests requests, std::span<int> indices) = 0;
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

// In force from construction to destruction. Layers may leave in any order. An entry that a layer
// does not override goes to the table that it saved; an override reaches that through below().
class CompletionLayer : public CompletionTable {
 public:
  explicit CompletionLayer(Completion& completion);
  CompletionLayer(const CompletionLayer&) = delete;
  CompletionLayer& operator=(const CompletionLayer&) = delete;
  ~CompletionLayer() override;

  bool Test(Request& request) override { return below_->Test(request); }
  void Wait(Request& request) override { below_->Wait(request); }
  int TestAny(Requests requests) override { return below_->TestAny(requests); }
  int WaitAny(Requests requests) override { return below_->WaitAny(requests); }
  bool TestAll(Requests requests) override { return below_->TestAll(requests); }
  void WaitAll(Requests requests) override { below_->WaitAll(requests); }
  int TestSome(Requests requests, std::span<int> indices) override {
    return below_->TestSome(requests, indices);
  }
  int WaitSome(Requests requests, std::span<int> indices) override {
    return below_->WaitSome(requests, indices);
  }

 protected:
  CompletionTable& below() const { return *below_; }

 private:
  Completion& completion_;
  CompletionTable* below_;
};

// What the calls report for the requests as they are now, with no progress made.
int FirstComplete(Requests requests);
bool AllComplete(Requests requests);
int ListComplete(Requests requests, std::span<int> indices);

}  // namespace tutti::core
