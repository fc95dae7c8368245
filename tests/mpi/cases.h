// What the cases of mpi_program share. It is a plain MPI program that knows nothing of Tutti.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <source_location>
#include <vector>

#ifdef OPEN_MPI
#include <mpi-ext.h>
// Open MPI 5 runs this program too, and has dropped the X.
#if MPI_VERSION >= 4
#define PERSISTENT(Name) MPI_##Name##_init
#else
#define PERSISTENT(Name) \
  reinterpret_cast<decltype(&MPIX_##Name##_init)>(tutti::test::FindPersistent(#Name))
#endif
#else
#define PERSISTENT(Name) MPI_##Name##_init
#endif

namespace tutti::test {

using Ints = std::vector<int>;

struct Case {
  const char* name;
  void (*run)();
  void (*before_init)() = nullptr;
  void (*after_finalize)() = nullptr;
};

std::vector<Case> CollectiveCases();
std::vector<Case> ArgumentCases();
std::vector<Case> RequestCases();
std::vector<Case> CommunicatorCases();
std::vector<Case> ProgressCases();
std::vector<Case> ResultCases();
std::vector<Case> ProcessCases();
std::vector<Case> NeighborCases();
std::vector<Case> LeniencyCases();
std::vector<Case> OperationCases();
std::vector<Case> RefusalCases();
std::vector<Case> LifetimeCases();

void* FindPersistent(const char* name);

// Ends the job unless `holds`.
void Check(bool holds, std::source_location where = std::source_location::current());

int Rank(MPI_Comm comm = MPI_COMM_WORLD);
int Size(MPI_Comm comm = MPI_COMM_WORLD);
int ClassOf(int code);
// For errors that have no communicator, which MPI 4 raises on MPI_COMM_SELF.
void SetDefaultHandler(MPI_Errhandler handler);
void Wait(MPI_Request& request);

// An allreduce and a gather of the members' world ranks, both checked.
void Exercise(MPI_Comm comm);

// A user's operation on MPI_INT that does not commute: it joins decimal digits.
MPI_Op NewJoin();
inline int DigitOf(int rank) { return rank + 1; }
int JoinedDigits(int ranks);

}  // namespace tutti::test
