// Rank 0 hands out tasks to whoever asks first, so every run prints something else. To get one run
// back: mpirun -n 4 tutti exec --record log ./manager_worker, and then the same with --replay log.
#include <mpi.h>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kRequestTag = 1;
constexpr int kTaskTag = 2;
constexpr int kResultTag = 3;
constexpr int kNoTask = -1;

bool HasRequest() {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, kRequestTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

// Answers requests until every worker has been sent home.
void HandOut(int workers, int tasks) {
  for (int next = 0; workers > 0;) {
    int64_t polls = 0;
    while (!HasRequest()) ++polls;
    int done = 0;
    MPI_Status status;
    MPI_Recv(&done, 1, MPI_INT, MPI_ANY_SOURCE, kRequestTag, MPI_COMM_WORLD, &status);
    const int worker = status.MPI_SOURCE;
    const int task = next < tasks ? next++ : kNoTask;
    MPI_Send(&task, 1, MPI_INT, worker, kTaskTag, MPI_COMM_WORLD);
    if (task == kNoTask) --workers;
    std::cout << "task " << task << " to worker " << worker << " after " << polls << " polls\n";
  }
}

void Collect(int workers) {
  std::vector<int> sums(workers);
  std::vector<MPI_Request> results(workers);
  for (int slot = 0; slot < workers; ++slot) {
    MPI_Irecv(&sums[slot], 1, MPI_INT, MPI_ANY_SOURCE, kResultTag, MPI_COMM_WORLD, &results[slot]);
  }
  for (int left = workers; left > 0; --left) {
    int slot = 0;
    MPI_Status status;
    MPI_Waitany(workers, results.data(), &slot, &status);
    std::cout << "worker " << status.MPI_SOURCE << " summed " << sums[slot] << '\n';
  }
}

int Work() {
  std::random_device chance;
  int sum = 0;
  for (int done = 0;; ++done) {
    int task = kNoTask;
    MPI_Send(&done, 1, MPI_INT, 0, kRequestTag, MPI_COMM_WORLD);
    MPI_Recv(&task, 1, MPI_INT, 0, kTaskTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (task == kNoTask) break;
    std::this_thread::sleep_for(std::chrono::microseconds(chance() % 500));
    sum += task;
  }
  MPI_Send(&sum, 1, MPI_INT, 0, kResultTag, MPI_COMM_WORLD);
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  int sum = 0;
  if (rank == 0) {
    HandOut(ranks - 1, argc > 1 ? std::stoi(argv[1]) : 12);
    Collect(ranks - 1);
  } else {
    sum = Work();
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::cout << "total " << sum << '\n';
  MPI_Finalize();
}
