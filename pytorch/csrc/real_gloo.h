// The real Gloo behind a group that stands in for it. Its mesh of connections is costly, and most
// groups never need it. So it is made by the first collective that does, which all ranks reach
// alike.
#pragma once

#include <chrono>
#include <mutex>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <utility>

#include "membership.h"

namespace tutti_torch {

class RealGloo {
 public:
  explicit RealGloo(Membership membership) : membership_(std::move(membership)) {}

  c10d::Backend& Get(std::chrono::milliseconds timeout);  // Collective the first time.
  c10d::Backend* IfMade();
  void SetTimeout(std::chrono::milliseconds timeout);

 private:
  const Membership membership_;
  std::mutex mutex_;
  c10::intrusive_ptr<c10d::Backend> backend_;
};

}  // namespace tutti_torch
