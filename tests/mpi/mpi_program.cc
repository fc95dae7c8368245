// mpi_program [CASE...] runs the named cases, or all that the engine serves alone, on up to nine
// ranks. Rank 0 prints each name as it starts, and "passed" at the end.

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <string_view>

#include "tests/mpi/cases.h"

namespace tutti::test {

void Check(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: wrong on rank %d\n", where.file_name(), where.line(), Rank());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int Rank(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int Size(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

int ClassOf(int code) {
  int error_class = 0;
  MPI_Error_class(code, &error_class);
  return error_class;
}

void* FindPersistent(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, (std::string("MPI_") + name + "_init").c_str());
  return function != nullptr ? function
                             : dlsym(RTLD_DEFAULT, (std::string("MPIX_") + name + "_init").c_str());
}

void SetDefaultHandler(MPI_Errhandler handler) {
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, handler);
}

void Wait(MPI_Request& request) { Check(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS); }

void Exercise(MPI_Comm comm) {
  Ints ranks(Size(comm));
  std::iota(ranks.begin(), ranks.end(), 0);
  Ints expected(ranks.size());
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_translate_ranks(group, Size(comm), ranks.data(), world, expected.data());
  MPI_Group_free(&group);
  MPI_Group_free(&world);

  int mine = Rank();
  MPI_Allgather(&mine, 1, MPI_INT, ranks.data(), 1, MPI_INT, comm);
  Check(ranks == expected);
  MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT, MPI_SUM, comm);
  Check(mine == std::reduce(expected.begin(), expected.end()));
}

MPI_Op NewJoin() {
  const auto join = [](void* left, void* right, int* count, MPI_Datatype* type) {
    Check(*type == MPI_INT);
    for (int i = 0; i < *count; ++i) {
      int& tail = static_cast<int*>(right)[i];
      int head = static_cast<int*>(left)[i];
      for (int rest = tail; rest != 0; rest /= 10) head *= 10;
      tail += head;
    }
  };
  MPI_Op operation = MPI_OP_NULL;
  MPI_Op_create(join, 0, &operation);
  return operation;
}

int JoinedDigits(int ranks) {
  int digits = 0;
  for (int rank = 0; rank < ranks; ++rank) digits = 10 * digits + DigitOf(rank);
  return digits;
}

namespace {

// A name with a colon runs only on request. The communicators come first: later cases leave some
// behind on one rank, and Open MPI then hangs now and then on several MPI_Comm_idup at once.
std::vector<Case> Select(const std::vector<std::string_view>& wanted) {
  std::vector<Case> selected;
  for (const auto& list : {CommunicatorCases(), CollectiveCases(), ArgumentCases(), RequestCases(),
                           ProgressCases(), ResultCases(), ProcessCases(), NeighborCases(),
                           LeniencyCases(), OperationCases(), RefusalCases(), LifetimeCases()}) {
    std::ranges::copy_if(list, std::back_inserter(selected), [&](const Case& candidate) {
      const std::string_view name = candidate.name;
      return wanted.empty() ? name.find(':') == name.npos : std::ranges::count(wanted, name) != 0;
    });
  }
  return selected;
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) {
  const std::vector<std::string_view> wanted(argv + 1, argv + argc);
  const bool threads =
      std::ranges::count(wanted, "threads:") != 0 || std::getenv("THREAD_MULTIPLE") != nullptr;
  const std::vector<tutti::test::Case> cases = tutti::test::Select(wanted);
  for (const tutti::test::Case& selected : cases) {
    if (selected.before_init != nullptr) selected.before_init();
  }
  int provided = 0;
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  const int rank = tutti::test::Rank();
  for (const tutti::test::Case& selected : cases) {
    if (rank == 0) std::printf("%s\n", selected.name);
    std::fflush(stdout);
    selected.run();
  }
  MPI_Finalize();
  for (const tutti::test::Case& selected : cases) {
    if (selected.after_finalize != nullptr) selected.after_finalize();
  }
  if (rank == 0) std::printf("passed\n");
  return 0;
}
