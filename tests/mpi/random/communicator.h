// Communicators from every constructor, with the neighbours that each is to have.
#pragma once

#include <mpi.h>

#include <optional>
#include <string>

#include "tests/mpi/random/random.h"

namespace tutti::test {

struct Edge {
  int peer;      // May be MPI_PROC_NULL.
  uint64_t key;  // The same at both ends.
};

struct Neighbors {
  std::vector<Edge> sources;
  std::vector<Edge> destinations;
};

struct Communicator {
  MPI_Comm handle = MPI_COMM_NULL;
  std::string name;
  uint64_t key = 0;  // The same on all members.
  int rank = 0;
  int size = 0;
  std::optional<Neighbors> neighbors;
  int dimensions = 0;  // Of a grid.
};

Communicator Describe(MPI_Comm handle, std::string name, uint64_t key);

// Collective over `parent`, whose members pass the same key. The handle is null on those left out.
Communicator Derive(const Communicator& parent, uint64_t key);

// `child` must stay where it is until the request completes.
MPI_Request StartDuplicate(const Communicator& parent, uint64_t key, Communicator& child);

}  // namespace tutti::test
