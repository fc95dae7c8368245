// small_program [LIBRARY] is quick to compile, so that tests can link it with tools. It branches on
// every byte that it receives. Rank 0 starts its last sum through LIBRARY, if there is one.

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

namespace {

void CheckBroadcast(int count, int root, int rank) {
  // A hole at the end of each buffer leaves undefined bytes in what the ranks share.
  int* data = static_cast<int*>(malloc(count * sizeof(int)));
  for (int i = 0; rank == root && i < count - 64; ++i) data[i] = i;
  MPI_Bcast(data, count, MPI_INT, root, MPI_COMM_WORLD);
  for (int i = 0; i < count - 64; ++i) {
    if (data[i] != i) abort();
  }
  free(data);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < 8; ++round) CheckBroadcast(250 << round / 2 * 4, round % 2, rank);

  int sum = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  if (argc > 1 && rank == 0) {
    int handle = 0;
    void* start = dlsym(dlopen(argv[1], RTLD_NOW), "start_sum");
    reinterpret_cast<void (*)(int*, int*)>(start)(&sum, &handle);

#ifdef MPI_ABI_VERSION
    request = MPI_Request_fromint(handle);
#else
    request = MPI_Request_f2c(handle);
#endif
  } else {
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  }
  if (rank == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
  if (rank == 0 && sum == 2) puts("passed");
  return 0;
}
