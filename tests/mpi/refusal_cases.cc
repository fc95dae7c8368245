// Calls that are refused, on all ranks or on some. The ranks stay in step either way.

#include <cstdio>
#include <numeric>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

// Prints which are refused, for comparison with the MPI alone. Every rank makes the same mistake.
void Aliases() {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm self = MPI_COMM_SELF;
  SetDefaultHandler(MPI_ERRORS_RETURN);
  Ints all(64);
  int* data = all.data();
  for (const int n : {0, 1, 2}) {
    Ints last_gets_all(Size());
    last_gets_all.back() = n;
    for (const int code :
         {MPI_Allreduce(data, data, n, MPI_INT, MPI_SUM, world),
          MPI_Scan(data, data, n, MPI_INT, MPI_SUM, world),
          MPI_Exscan(data, data, n, MPI_INT, MPI_SUM, world),
          MPI_Reduce_scatter_block(data, data, n, MPI_INT, MPI_SUM, world),
          MPI_Reduce_scatter(data, data, last_gets_all.data(), MPI_INT, MPI_SUM, world),
          MPI_Allgather(&all[Rank() * n], n, MPI_INT, data, n, MPI_INT, world),
          MPI_Gather(data, n, MPI_INT, data, n, MPI_INT, 0, self),
          MPI_Scatter(data, n, MPI_INT, data, n, MPI_INT, 0, self),
          MPI_Alltoall(data, n, MPI_INT, data, n, MPI_INT, self),
          n == 0 ? 0 : MPI_Reduce(data, data, n, MPI_INT, MPI_SUM, 0, self)}) {
      if (Rank() == 0) std::printf("%d ", ClassOf(code));
    }
    Exercise(world);
  }
}

// `call` is wrong only on the root, which leaves it at that or calls again.
template <class Call>
void RefusedAtTheRoot(int expected, const Call& call) {
  for (const bool again : {false, true}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    Ints results(Size());
    Check((call(nullptr, comm) == MPI_SUCCESS) == (Rank() != 0));
    if (again && Rank() == 0) {
      Check(call(results.data(), comm) == MPI_SUCCESS);
      Check(std::reduce(results.begin(), results.end()) == expected);
    }
    Exercise(comm);
    MPI_Comm_free(&comm);
  }
}

void RefusedOnSomeRanks() {
  const int mine = Rank() + 1;
  const int total = Size() * (Size() + 1) / 2;
  const Ints ones(Size(), 1);
  Ints places(Size());
  std::iota(places.begin(), places.end(), 0);
  RefusedAtTheRoot(total, [&](int* results, MPI_Comm comm) {
    return MPI_Reduce(&mine, results, 1, MPI_INT, MPI_SUM, 0, comm);
  });
  RefusedAtTheRoot(total, [&](int* results, MPI_Comm comm) {
    return MPI_Gather(&mine, 1, MPI_INT, results, results != nullptr ? 1 : -1, MPI_INT, 0, comm);
  });
  RefusedAtTheRoot(total, [&](int* results, MPI_Comm comm) {
    return MPI_Gatherv(&mine, 1, MPI_INT, results, ones.data(), places.data(), MPI_INT, 0, comm);
  });

  SetDefaultHandler(MPI_ERRORS_RETURN);
  const int code =
      MPI_Scatter(ones.data(), 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, 0, MPI_COMM_WORLD);
  Check(ClassOf(code) == (Rank() == 0 ? MPI_SUCCESS : MPI_ERR_BUFFER));
  // What the others have sent and nobody takes is in the way of no later call.
  for (Ints sums(20'000); sums[0] < 300; ++sums[0]) {
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_INT, MPI_MAX,
                  MPI_COMM_WORLD);
  }
  Exercise(MPI_COMM_WORLD);
  // What every rank would refuse changes nothing, so one may try it alone.
  if (Rank() == 0) {
    Check(ClassOf(MPI_Gather(&mine, -1, MPI_INT, nullptr, 1, MPI_INT, 0, MPI_COMM_WORLD)) ==
          MPI_ERR_COUNT);
  }
  Exercise(MPI_COMM_WORLD);
  SetDefaultHandler(MPI_ERRORS_ARE_FATAL);
}

// For a job in which only some ranks have Tutti. This call must never complete there.
void FirstCollective() {
  int most = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  Wait(request);
  std::fprintf(stderr, "completed with %d\n", most);
}

}  // namespace

std::vector<Case> RefusalCases() {
  return {{"aliases:", Aliases},
          {"refused-on-some:", RefusedOnSomeRanks},
          {"first-collective:", FirstCollective}};
}

}  // namespace tutti::test
