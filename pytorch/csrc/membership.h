// What a process group is made from.
#pragma once

#include <chrono>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

namespace tutti_torch {

struct Membership {
  int GlobalRankOf(int member) const {
    return global_ranks.empty() ? member : global_ranks[member];
  }

  c10::intrusive_ptr<c10d::Store> store;
  int rank = 0;
  int size = 1;
  std::chrono::milliseconds timeout;  // For the members to meet.
  std::string name;
  std::vector<int> global_ranks;  // Empty for the default group.
};

struct Options : c10d::Backend::Options {
  explicit Options(std::chrono::milliseconds limit) : c10d::Backend::Options("tutti", limit) {}
};

}  // namespace tutti_torch
