// One call of torch.distributed, from its start to its completion.
//
// Whoever waits for it drives it, so a blocking call never changes threads. The group's own thread
// sees to those that have a future, and to those that the program has dropped.
#pragma once

#include <tutti/tutti.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <vector>

#include "operands.h"

namespace tutti_torch {

class Group;

class Work final : public c10d::Work {
 public:
  // `title` names it to PyTorch's profiler.
  Work(std::shared_ptr<Group> group, c10d::OpType type, const char* title,
       const std::vector<at::Tensor>& inputs);

  // For the backend, before it hands the work to the group.
  Operands& operands() { return operands_; }
  void Add(tutti::Request request) { requests_.push_back(std::move(request)); }
  void CompleteAfter(std::vector<c10::intrusive_ptr<Work>> earlier) {
    earlier_ = std::move(earlier);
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
  bool has_future() const { return has_future_; }

 private:
  enum class Blocking : bool { kNo, kYes };

  // These need `driver_`.
  bool EndRequests(Blocking blocking);
  bool Conclude(Blocking blocking);
  void NoteFailure(const tutti::Error& error);

  void Publish();
  void MarkFuture(c10::ivalue::Future& future);

  const std::shared_ptr<Group> group_;
  Operands operands_;

  std::mutex driver_;  // Held by the thread that tests or waits for the requests.
  std::vector<tutti::Request> requests_;
  std::vector<c10::intrusive_ptr<Work>> earlier_;
  bool rings_ = false;
  std::exception_ptr failure_;
  std::atomic<int> source_ = -1;
  std::atomic<bool> concluded_ = false;

  std::atomic<bool> has_future_ = false;
  // Under the base's mutex.
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  bool published_ = false;
};

}  // namespace tutti_torch
