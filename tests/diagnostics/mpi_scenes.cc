// mpi_scenes SCENE is a plain MPI program for profiles, comparisons and reports of hangs.
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

int rank = 0;
int ranks = 0;

void Require(bool holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 1);
}

void SumOfOnes(MPI_Comm comm, int expected) {
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
  Require(sum == expected);
}

// Rank 1 is late by 0.4 s in all. The nonblocking calls have a sleep to hide behind.
void Late() {
  for (int i = 0; i < 20; ++i) {
    if (rank == 1) usleep(20'000);
    SumOfOnes(MPI_COMM_WORLD, ranks);
  }
  std::vector<int> data(16 << 10);
  for (int i = 0; i < 5; ++i) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) usleep(10'000);
    MPI_Ibcast(data.data(), 16 << 10, MPI_INT, 0, MPI_COMM_WORLD, &request);
    usleep(50'000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// The last rank is always late, and the job is killed as soon as there is a profile.
void Killed() {
  while (rank != 0 || access(std::getenv("TUTTI_PROFILE_JSON"), F_OK) != 0) {
    if (rank == ranks - 1) usleep(1000);
    SumOfOnes(MPI_COMM_WORLD, ranks);
  }
  std::raise(SIGKILL);
}

// More names than a profile has rows, and more calls than fit a window.
void ManyCommunicators() {
  for (int i = 0; i < 1200; ++i) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, std::to_string(i).c_str());
    SumOfOnes(copy, ranks);
    MPI_Comm_free(&copy);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

void Mixed() {
  for (int i = 0; i < 400; ++i) {
    SumOfOnes(MPI_COMM_WORLD, ranks);
    std::vector<int> data(256, rank == i % ranks ? i : -1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(data.data(), 256, MPI_INT, i % ranks, MPI_COMM_WORLD, &request);
    i % 2 == 0 ? MPI_Wait(&request, MPI_STATUS_IGNORE)
               : MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    Require(data.back() == i);
  }
}

// The root waits for rank 1 in the broadcast or in the exchange, and no library can shorten that.
void ShiftedWait() {
  std::vector<char> data(8192);
  for (int i = 0; i < 200; ++i) {
    if (rank == 1) usleep(5000);
    MPI_Bcast(data.data(), 8192, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Sendrecv_replace(data.data(), 1, MPI_CHAR, (rank + 1) % ranks, 0,
                         (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

// Each rank sleeps for 1 s, and both at once only if the sum advances while rank 0 sleeps.
void Overlap() {
  std::vector<double> data(16 << 10);
  for (int i = 0; i < 100; ++i) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), 16 << 10, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                   &request);
    if (rank == 0) usleep(10'000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1) usleep(10'000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// The same if the root does not wait for rank 1, as it does under --check. Their communicator has
// to follow the world's turns.
void EagerRoot() {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
  for (int i = 0, value = 0; i < 200; ++i) {
    MPI_Barrier(pair);
    if (rank == 1) usleep(5000);
    MPI_Bcast(&value, 1, MPI_INT, 0, pair);
    if (rank == 0) usleep(5000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// The ranks take the calls on different communicators in different orders.
void Straddle() {
  MPI_Comm comms[2];
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &comms[1]);
  for (int i = 0; i < 500; ++i) {
    const MPI_Comm comm = comms[i % 2];
    int value = rank % 2 == 0 ? i : -1;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank % 2 == 0) SumOfOnes(MPI_COMM_WORLD, ranks);
    MPI_Ibcast(&value, 1, MPI_INT, 0, comm, &request);
    if (rank % 2 == 1) SumOfOnes(MPI_COMM_WORLD, ranks);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    Require(value == i);
    if (i % 7 < 2) MPI_Barrier(comm);
  }
}

[[gnu::noinline]] void AwaitTheNextRank() {
  MPI_Recv(nullptr, 0, MPI_INT, (rank + 1) % ranks, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  std::puts("unreachable");
}

// A long wait that is no deadlock.
void SlowSender() {
  if (rank == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 1) return;
  sleep(3);
  MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

// In each half of a split, one rank never calls.
void Halves() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &half);
  if (rank % 2 == 1) pause();
  SumOfOnes(half, 2);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::map<std::string, void (*)()> scenes = {
      {"late", Late},           {"many", ManyCommunicators},
      {"mixed", Mixed},         {"cycle", AwaitTheNextRank},
      {"slow", SlowSender},     {"halves", Halves},
      {"shifted", ShiftedWait}, {"overlap", Overlap},
      {"eager", EagerRoot},     {"straddle", Straddle},
      {"killed", Killed}};
  scenes.at(argv[1])();
  MPI_Finalize();
  if (rank == 0) std::puts("passed");
  return 0;
}
