// A PMPI profiler. It reaches some of the MPI's functions by name, and some by RTLD_NEXT.

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

namespace {

int inits, bcasts, sums, receives, waits;
const auto kNextWait = reinterpret_cast<decltype(&MPI_Wait)>(dlsym(RTLD_NEXT, "MPI_Wait"));

}  // namespace

int MPI_Init(int* argc, char*** argv) {
  ++inits;
  return PMPI_Init(argc, argv);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  ++bcasts;
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Iallreduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op operation,
                   MPI_Comm comm, MPI_Request* request) {
  ++sums;
  return PMPI_Iallreduce(input, output, count, type, operation, comm, request);
}

int MPI_Recv(void* data, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
  ++receives;
  return PMPI_Recv(data, count, type, source, tag, comm, status);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  ++waits;
  return kNextWait(request, status);
}

int MPI_Finalize() {
  printf("init %d bcast %d iallreduce %d recv %d wait %d\n", inits, bcasts, sums, receives, waits);
  return PMPI_Finalize();
}
