// What the racers share. Each is run as `racer FOLDER ROUNDS [QUIRK]`, and races in another way in
// each round. A rank writes a line for each round into FOLDER/RANK, with a digest of all that it
// has seen. What it sends depends on that digest, so any difference spreads.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <random>
#include <string>

#include "base/hash.h"

namespace tutti::test {

class Transcript {
 public:
  Transcript(const std::string& folder, int rank) : file_(folder + "/" + std::to_string(rank)) {
    std::cout << "rank " + std::to_string(rank) + " is " + std::to_string(getpid()) + ".\n"
              << std::flush;
  }

  int digest() const { return static_cast<int>(digest_ % 1'000'000); }

  template <class... Values>
  void See(Values... values) {
    ((digest_ = core::HashCombine(digest_, static_cast<uint64_t>(values))), ...);
  }

  void EndRound(int round) { file_ << round << ' ' << digest_ << '\n' << std::flush; }

  // Differs from run to run.
  void Dawdle() { usleep(chance_() % 200); }

 private:
  std::ofstream file_;
  std::random_device chance_;
  uint64_t digest_ = 0;
};

}  // namespace tutti::test
