// For the adapter and the benchmark's plug-in, which both start an engine through an MPI.
#pragma once

#include <mpi.h>

#include <numeric>
#include <string>
#include <vector>

namespace tutti::core::mpi {

// Returns the native MPI's code.
inline int AllgatherStrings(MPI_Comm comm, const std::string& mine,
                            std::vector<std::string>& parts) {
  int ranks = 0;
  PMPI_Comm_size(comm, &ranks);
  const int length = static_cast<int>(mine.size());
  std::vector<int> lengths(ranks);
  int code = PMPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm);
  if (code != MPI_SUCCESS) return code;
  std::vector<int> offsets(ranks);
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string all(offsets.back() + lengths.back(), '\0');
  code = PMPI_Allgatherv(mine.data(), length, MPI_BYTE, all.data(), lengths.data(), offsets.data(),
                         MPI_BYTE, comm);
  for (int rank = 0; rank < ranks; ++rank)
    parts.push_back(all.substr(offsets[rank], lengths[rank]));
  return code;
}

}  // namespace tutti::core::mpi
