// Three ranks, each alone on its host, with the native MPI as the network.
//
//   wire_program sleeper FILE   Rank 2 stays away from MPI until rank 0 has made the file.
//   wire_program death          Rank 2 is killed while the others wait for it.

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

namespace {

// The sleeper leaves more large packets half sent than the wire keeps receives posted.
void SumBesideASleeper(int rank, const char* file) {
  constexpr int kCalls = 12;
  constexpr int kInts = 25'000;
  static int data[kCalls][kInts];
  MPI_Comm awake = MPI_COMM_NULL;
  MPI_Comm with_sleeper = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 2 ? MPI_UNDEFINED : 0, rank, &awake);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 0, rank, &with_sleeper);
  MPI_Request requests[kCalls];
  for (int call = 0; call < kCalls && rank != 1; ++call) {
    if (call == 0) MPI_Barrier(with_sleeper);
    data[call][kInts - 1] = rank * call;
    MPI_Ibcast(data[call], kInts, MPI_INT, 1, with_sleeper, &requests[call]);
  }
  while (rank == 2 && access(file, F_OK) != 0) usleep(1000);
  for (int round = 0; round < 20 && rank != 2; ++round) {
    usleep(10'000);
    int sum = round;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, awake);
    if (sum != 2 * round) abort();
  }
  if (rank == 0) fclose(fopen(file, "w"));
  for (int call = 0; call < kCalls && rank != 1; ++call) {
    MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
    if (data[call][kInts - 1] != 2 * call) abort();
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 2) {
    SumBesideASleeper(rank, argv[2]);
  } else {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 2) raise(SIGKILL);
    if (MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS) printf("rank %d has noticed\n", rank);
    fflush(stdout);
    pause();
  }
  MPI_Finalize();
  if (rank == 0) puts("passed");
  return 0;
}
