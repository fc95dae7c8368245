// Uses the C++ API beside MPI. The argument orders their starts (s, m) and ends (S, M).

#include <mpi.h>

#include <cstdio>
#include <optional>
#include <string_view>

#include "tutti/tutti.h"

int main(int /*argc*/, char** argv) {
  std::optional<tutti::Session> session;
  bool in_mpi = false;
  for (const char step : std::string_view(argv[1])) {
    if (step == 's') session.emplace();
    if (step == 'S') session.reset();
    if (step == 'm') in_mpi = MPI_Init(nullptr, nullptr) == MPI_SUCCESS;
    if (step == 'M') in_mpi = MPI_Finalize() != MPI_SUCCESS;
    if (session) session->world().Run(tutti::Barrier());
    if (in_mpi) MPI_Barrier(MPI_COMM_WORLD);
  }
  std::puts("passed");
}
