#pragma once

#include <vector>

#include "bench/contender.h"
#include "comm/communicator.h"

namespace tutti::core {

// Tutti under the given rules. It enters the engine for each call, as a program does.
class EngineContender final : public Contender {
 public:
  EngineContender(Communicator& team, std::vector<Rule> tuning)
      : team_(team), tuning_(std::move(tuning)) {}

  bool Offers(Collective /*collective*/, CallForm /*form*/) const override { return true; }
  void Prepare(const Arguments& arguments) override;
  void Release() override;
  void Start(size_t turn) override;
  void Wait() override;
  void Barrier() override;

  const absl::Status& first_error() const { return first_error_; }

 private:
  Call Describe(const Arguments& arguments, int root) const;
  Request* Accept(const absl::StatusOr<Request*>& request);

  Communicator& team_;
  const std::vector<Rule> tuning_;
  CallForm form_ = CallForm::kBlocking;
  std::vector<Datatype::Block> blocks_;
  std::vector<Call> calls_;      // By turn.
  std::vector<Request*> plans_;  // Likewise.
  Request* started_ = nullptr;
  absl::Status first_error_;
};

}  // namespace tutti::core
