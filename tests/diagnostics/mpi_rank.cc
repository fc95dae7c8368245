// An MPI program with a fault. With an argument, rank 1 makes the blocking form of the others'
// nonblocking call. Without, it waits inside the native MPI for a message that never comes.
#include <mpi.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>

int main(int argc, char** /*argv*/) {
  int rank = 0;
  int value = 0;
  MPI_Request request;
  MPI_Init(nullptr, nullptr);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // For gdb.
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Ibcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("rank %d is process %d\n", rank, getpid());
  fflush(stdout);
  if (rank != 1) {
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (argc > 1) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  } else {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
