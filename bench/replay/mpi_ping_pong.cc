// Eight bytes back and forth between two ranks, received from any source.
#include <mpi.h>

#include "bench/replay/time_round_trips.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double ball = 0;
  tutti::bench::TimeRoundTrips(
      rank, [&] { MPI_Send(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD); },
      [&] {
        MPI_Recv(&ball, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      });
  MPI_Finalize();
}
