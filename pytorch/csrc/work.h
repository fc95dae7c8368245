// One call of torch.distributed, from its start to its completion.
//
// Whoever waits for it drives it, so a blocking call never changes threads. The group's own thread
// sees to those that have a future or further steps, and to those that the program has dropped.
#pragma once

#include <tutti/tutti.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <vector>

#include "operands.h"

namespace tutti_torch {

class Group;

class Work final : public c10d::Work {
 public:
  using Step = std::function<void(Work&)>;

  // `title` and `inputs` are for PyTorch's profiler, and may be null.
  Work(std::shared_ptr<Group> group, c10d::OpType type, const char* title,
       const std::optional<std::vector<at::Tensor>>& inputs);

  // For the backend, before it hands the work to the group, and for steps.
  Operands& operands() { return operands_; }
  void Add(tutti::Request request) { requests_.push_back(std::move(request)); }
  void CompleteAfter(c10::intrusive_ptr<c10d::Work> earlier) {
    earlier_.push_back(std::move(earlier));
  }
  // Runs once the requests so far have succeeded, on any thread. It may own their buffers.
  void Then(Step step) {
    next_step_ = std::move(step);
    is_tended_ = true;
  }
  void SetTimeout(std::chrono::milliseconds timeout);

  bool isCompleted() override;
  bool wait(std::chrono::milliseconds timeout = kNoTimeout) override;
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override;
  std::vector<at::Tensor> result() override { return operands_.outputs(); }
  int sourceRank() const override;

  bool is_message() const { return c10d::isP2POp(opType_); }
  bool concluded() const { return concluded_; }
  // Cancels it, if it is a receive that has not matched and that no thread is driving.
  void CancelReceive();

  // For the group's thread. Tests the work, and has the group rung when there is more to do.
  void Tend();
  // Whether it must go on while no thread of the program waits for it.
  bool is_tended() const { return is_tended_; }

 private:
  enum class Blocking : bool { kNo, kYes };

  // These need `driver_`.
  bool EndRequests(Blocking blocking);
  void TakeNextStep();
  bool Conclude(Blocking blocking);
  void NoteFailure(const tutti::Error& error);

  void WaitAtMost(std::chrono::milliseconds timeout);
  void Publish();
  void MarkFuture(c10::ivalue::Future& future);

  const std::shared_ptr<Group> group_;
  Operands operands_;

  std::mutex driver_;  // Held by the thread that tests or waits for the requests.
  Step next_step_;
  std::vector<tutti::Request> requests_;
  std::vector<c10::intrusive_ptr<c10d::Work>> earlier_;
  std::chrono::milliseconds timeout_ = kNoTimeout;
  bool rings_ = false;
  std::exception_ptr failure_;
  std::atomic<int> source_ = -1;
  std::atomic<bool> concluded_ = false;

  std::atomic<bool> is_tended_ = false;
  std::atomic<bool> has_future_ = false;
  // Under the base's mutex.
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  bool published_ = false;
};

}  // namespace tutti_torch
