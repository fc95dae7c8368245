#include "request/request.h"

#include "base/error.h"
#include "gtest/gtest.h"
#include "request/plain_requests.h"
#include "tests/request/manual_request.h"

namespace tutti::core {
namespace {

struct Counter final : Listener {
  void OnDone() override { ++calls; }
  int calls = 0;
};

TEST(Request, ASingleRunEndsInItsPool) {
  ManualRequest request(Persistence::kOnce);
  request.Start();
  EXPECT_TRUE(request.pending());
  request.Complete();
  EXPECT_FALSE(request.pending());
  EXPECT_EQ(request.state(), RequestState::kActive);
  request.Retire();
  EXPECT_EQ(request.state(), RequestState::kInvalid);
  EXPECT_EQ(request.recycles, 1);
}

TEST(Request, APersistentOneKeepsItsFirstErrorForOneRun) {
  ManualRequest request;
  EXPECT_EQ(request.state(), RequestState::kInactive);
  request.Start();
  request.RecordError(Error(Fault::kTruncated, "first"));
  request.RecordError(Error(Fault::kSystem, "second"));
  request.Complete();
  EXPECT_EQ(FaultOf(request.status()), Fault::kTruncated);
  request.Retire();
  EXPECT_EQ(request.state(), RequestState::kInactive);
  request.Start();
  request.Complete();
  EXPECT_TRUE(request.status().ok());
  EXPECT_EQ(request.launches, 2);
  EXPECT_EQ(request.recycles, 0);
}

TEST(Request, ACancelWinsOnlyWhileTheOperationCanBeWithdrawn) {
  ManualRequest request;
  request.Cancel();
  EXPECT_EQ(request.state(), RequestState::kInactive);
  request.Start();
  request.Cancel();
  EXPECT_EQ(request.state(), RequestState::kCancelled);
  EXPECT_FALSE(request.pending());
  request.Retire();

  request.Start();
  request.cancellable = false;
  request.Cancel();
  EXPECT_TRUE(request.pending());
  request.Complete();
  request.cancellable = true;
  request.Cancel();
  EXPECT_EQ(request.state(), RequestState::kActive);
}

TEST(Request, FreeWaitsForAPendingOperationAndItsListener) {
  ManualRequest inactive;
  inactive.Free();
  EXPECT_EQ(inactive.recycles, 1);

  ManualRequest pending;
  Counter listener;
  pending.Start();
  pending.NotifyOnCompletion(listener);
  pending.Free();
  EXPECT_EQ(pending.recycles, 0);
  pending.Complete();
  EXPECT_EQ(listener.calls, 1);
  EXPECT_EQ(pending.recycles, 1);
}

TEST(Request, AListenerHearsOfOneCompletion) {
  ManualRequest request;
  Counter listener;
  request.NotifyOnCompletion(listener);
  for (int run = 0; run < 2; ++run) {
    request.Start();
    request.Complete();
    request.Retire();
    EXPECT_EQ(listener.calls, 1);
  }
}

TEST(PlainRequests, AreReusedAndComeBackClean) {
  PlainRequests plain;
  EXPECT_FALSE(plain.null().started());

  Request& noop = plain.NewNoop(Persistence::kOnce);
  noop.Start();
  EXPECT_TRUE(noop.started() && !noop.pending());
  noop.Retire();
  EXPECT_EQ(&plain.NewNoop(Persistence::kOnce), &noop);

  GeneralizedRequest& generalized = plain.NewGeneralized();
  generalized.Free();
  generalized.Fulfil(Error(Fault::kSystem, "unheard"));
  EXPECT_EQ(&plain.NewGeneralized(), &generalized);
  EXPECT_TRUE(generalized.pending() && generalized.status().ok());
}

}  // namespace
}  // namespace tutti::core
