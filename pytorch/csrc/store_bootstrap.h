// The group's ranks find each other through PyTorch's store.
//
// A store outlives its groups and torchrun's attempts, so any key that has a fixed name may hold
// what a dead process wrote. Each rank therefore says hello with a random word. Rank 0 answers
// under that word with its own, below which all further keys lie.
#pragma once

#include <tutti/tutti.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "membership.h"

namespace tutti_torch {

std::string RandomWord();

class StoreBootstrap {
 public:
  explicit StoreBootstrap(const Membership& membership) : membership_(membership) {}

  tutti::Bootstrap bootstrap();  // It refers to this object.
  bool has_failed() const { return has_failed_; }

 private:
  void Allgather(std::span<const std::byte> mine, std::span<std::byte> all,
                 std::span<const size_t> sizes);
  void SayHello();
  void AnswerHellos();
  void Await(const std::vector<std::string>& keys, const std::vector<int>& writers) const;
  std::string KeyOf(int rank) const;

  const Membership& membership_;
  c10d::Store& store_ = *membership_.store;
  std::string word_ = RandomWord();  // After the hellos, rank 0's.
  int round_ = 0;
  bool has_failed_ = false;
};

}  // namespace tutti_torch
