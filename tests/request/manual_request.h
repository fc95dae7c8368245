// A request that the test completes, and that counts what is done to it.
#pragma once

#include "request/request.h"

namespace tutti::core {

class ManualRequest final : public Request {
 public:
  explicit ManualRequest(Persistence persistence = Persistence::kPersistent)
      : Request(RequestKind::kPointToPoint) {
    Open(persistence);
  }

  using Request::Complete;
  using Request::RecordError;

  bool cancellable = true;
  int launches = 0;
  int recycles = 0;

 private:
  void Launch() override { ++launches; }
  void TryCancel() override {
    if (!cancellable) return;
    MarkCancelled();
    Complete();
  }
  void Recycle() override { ++recycles; }
};

}  // namespace tutti::core
