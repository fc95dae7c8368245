// What a rank passed to a collective, in a form that ranks can compare. Pure functions.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "coll/ml/call/call.h"

namespace tutti::core {

// The type signature of a buffer or a block.
struct Signature {
  // Plain bytes match any data of their length, as MPI_PACKED must.
  bool Matches(const Signature& other) const;

  uint64_t bytes = 0;
  uint64_t hash = 0;
  uint64_t element = 0;
};

// Data whose sender and receiver disagree.
struct Mismatch {
  int64_t sender = -1;  // Negative if there is none.
  Signature sent;
  Signature expected;
};

// Travels as it lies in memory.
struct Statement {
  std::array<char, 48> call{};
  std::array<char, 40> operation{};
  int64_t root = 0;
  Signature signature;  // Where all ranks have the same.
  Mismatch mismatch;    // About data that this rank receives.
};

Statement StatementOf(const Call& call, int rank);

// In a v form, the signatures of what this rank sends to each rank, and expects from each.
struct Traffic {
  std::vector<Signature> sent;
  std::vector<Signature> expected;
};

Traffic TrafficOf(const Call& call, int rank, int ranks);

// Two numbers whose sums over the ranks are zero if all is well: the first if their statements are
// equal, and the second if each gets the traffic that it expects.
using Balances = std::array<uint64_t, 2>;
Balances BalancesOf(const Statement& statement, const Traffic& traffic, int rank, int ranks);

// "root: rank 3 passed 1, ranks 0-2 passed 0", from the statements by rank. Empty if they agree.
std::string FindMismatch(std::span<const Statement> statements);

}  // namespace tutti::core
