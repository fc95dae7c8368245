// A session over the ranks of an MPI intracommunicator, for C and C++. All of this is compiled with
// your program and your MPI; the library itself links none.
//
//   tutti::Session session(tutti::MpiBootstrap(comm));
//   tutti_session_create_mpi(comm, TUTTI_ONE_AT_A_TIME, &session);
#pragma once

#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "tutti/tutti_c.h"

// Nothing that is named tutti_detail is for programs to use.

// Down a binomial tree. The sends are synchronous, because a rank may block outside MPI next, and
// MPI_Bcast may leave a message that moves only while its sender is inside.
static inline int tutti_detail_mpi_spread(void* data, int bytes, int rank, int size,
                                          MPI_Comm comm) {
  int code = MPI_SUCCESS;
  for (long reach = 1; reach < size && code == MPI_SUCCESS; reach *= 2) {
    if (rank < reach && rank + reach < size) {
      code = MPI_Ssend(data, bytes, MPI_BYTE, (int)(rank + reach), 0, comm);
    } else if (rank >= reach && rank - reach < reach) {
      code = MPI_Recv(data, bytes, MPI_BYTE, (int)(rank - reach), 0, comm, MPI_STATUS_IGNORE);
    }
  }
  return code;
}

// Lets MPI advance the program's own requests, where this thread may call it. A test of a request
// that is not complete does that in every MPI, and this kind needs no communicator.
static inline int tutti_detail_mpi_query(void* state, MPI_Status* status) {
  (void)state, (void)status;
  return MPI_SUCCESS;
}
static inline int tutti_detail_mpi_free(void* state) { return tutti_detail_mpi_query(state, NULL); }
static inline int tutti_detail_mpi_cancel(void* state, int complete) {
  (void)complete;
  return tutti_detail_mpi_query(state, NULL);
}
static inline void tutti_detail_mpi_progress(bool on_first_thread) {
  int flag = 0;
  MPI_Request request;
  if (PMPI_Initialized(&flag) != MPI_SUCCESS || !flag) return;
  if (PMPI_Finalized(&flag) != MPI_SUCCESS || flag) return;
  if (!on_first_thread && (PMPI_Query_thread(&flag), flag != MPI_THREAD_MULTIPLE)) return;
  PMPI_Grequest_start(tutti_detail_mpi_query, tutti_detail_mpi_free, tutti_detail_mpi_cancel, NULL,
                      &request);
  PMPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  PMPI_Grequest_complete(request);
  PMPI_Request_free(&request);
}

// A bootstrap's allgather. `context` points to the communicator.
static inline int tutti_detail_mpi_allgather(void* context, const void* mine, void* all,
                                             const size_t* sizes) {
  MPI_Comm comm;  // A copy, so that no receive of the program's can take these messages.
  int rank = 0;
  int size = 0;
  int code = MPI_Comm_dup(*(MPI_Comm*)context, &comm);
  if (code != MPI_SUCCESS) return code;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  int* counts = (int*)calloc(2 * (size_t)size, sizeof(int));  // And then the offsets.
  size_t total = 0;
  for (int r = 0; r < size && counts; total += sizes[r++]) {
    counts[r] = (int)sizes[r];
    counts[size + r] = (int)total;
  }
  code = !counts ? MPI_ERR_NO_MEM : total > INT_MAX ? MPI_ERR_COUNT : MPI_SUCCESS;
  if (code == MPI_SUCCESS) {
    code = MPI_Gatherv(mine, counts[rank], MPI_BYTE, all, counts, counts + size, MPI_BYTE, 0, comm);
  }
  if (code == MPI_SUCCESS) code = tutti_detail_mpi_spread(all, (int)total, rank, size, comm);
  free(counts);
  MPI_Comm_free(&comm);
  tutti_detail_lend_progress(tutti_detail_mpi_progress);
  return code;
}

typedef struct tutti_detail_mpi_place {
  int rank;
  int size;
  char name[16];
} tutti_detail_mpi_place;

// The size stays 0, which a session refuses, for all but an intracommunicator.
static inline tutti_detail_mpi_place tutti_detail_mpi_locate(MPI_Comm comm) {
  tutti_detail_mpi_place place = {0, 0, ""};
  int is_inter = 1;
  int has_world = 0;
  int world_rank = 0;
  if (comm != MPI_COMM_NULL) MPI_Comm_test_inter(comm, &is_inter);
  if (is_inter) return place;
  MPI_Comm_rank(comm, &place.rank);
  MPI_Comm_size(comm, &place.size);
  MPI_Initialized(&has_world);
  if (has_world) MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  snprintf(place.name, sizeof place.name, "mpi%d", world_rank);
  return place;
}

// Collective over `comm`, which the session does not need afterwards.
static inline tutti_error tutti_session_create_mpi(MPI_Comm comm, tutti_threads threads,
                                                   tutti_session** session) {
  const tutti_detail_mpi_place place = tutti_detail_mpi_locate(comm);
  const tutti_bootstrap bootstrap = {place.rank, place.size, tutti_detail_mpi_allgather, &comm,
                                     place.name};
  return tutti_session_create(&bootstrap, threads, session);
}

#if defined(__cplusplus) && __cplusplus >= 202002L
#include <stdexcept>
#include <string>

#include "tutti/tutti.h"

namespace tutti {

// For Session's constructor, which is then collective over `comm`.
static inline Bootstrap MpiBootstrap(MPI_Comm comm) {
  const tutti_detail_mpi_place place = tutti_detail_mpi_locate(comm);
  const auto allgather = [comm](auto mine, auto all, auto sizes) mutable {
    const int code = tutti_detail_mpi_allgather(&comm, mine.data(), all.data(), sizes.data());
    if (code != MPI_SUCCESS) throw std::runtime_error("MPI error " + std::to_string(code));
  };
  return {place.rank, place.size, allgather, place.name};
}

}  // namespace tutti
#endif
