#include "mpi/preload/roll_call.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ctime>

#include "mpi/preload/redirect.h"

namespace tutti::core::mpi {
namespace {

// MPI_Init has just brought the ranks together, so this is ample.
constexpr int kPatienceSeconds = 10;
constexpr int kRanksPerFurtherSecond = 16;
constexpr int kTag = 0x7477;

struct Roll {
  int rank = 0;
  int ranks = 0;
  sem_t answered{};
};

// The native call cannot be given a time limit, nor be taken back.
void* EndProcessUnlessAnswered(void* state) {
  Roll& roll = *static_cast<Roll*>(state);
  const int seconds = kPatienceSeconds + roll.ranks / kRanksPerFurtherSecond;
  // Second by second, so that the time for which the job is suspended counts as one.
  for (int waited = 0; waited < seconds;) {
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    ++deadline.tv_sec;
    if (sem_timedwait(&roll.answered, &deadline) == 0) return nullptr;
    if (errno == ETIMEDOUT) ++waited;
  }
  std::fprintf(
      stderr,
      "tutti: rank %d has waited %d s in MPI_Init for ranks that seem to run without Tutti; every "
      "rank needs `tutti exec` or the module's LD_PRELOAD, and the same TUTTI_ENABLE\n",
      roll.rank, seconds);
  _exit(1);
}

}  // namespace

// A rank without Tutti goes on to the program's first collective, and any collective of ours might
// match that. A communicator's creation under a tag does not. Nor does it use up any of the world's
// tags for nonblocking collectives, which would move a race in Open MPI's MPI_Dist_graph_create.
uintptr_t CallRoll(uintptr_t world) {
  Roll roll;
  CallNative(Entry::MPI_Comm_rank, world, &roll.rank);
  CallNative(Entry::MPI_Comm_size, world, &roll.ranks);
  sem_init(&roll.answered, 0, 0);
  pthread_t timer{};
  const bool timed = pthread_create(&timer, nullptr, EndProcessUnlessAnswered, &roll) == 0;

  uintptr_t everyone = 0;
  uintptr_t present = 0;
  CallNative(Entry::MPI_Comm_group, world, &everyone);
  CallNative(Entry::MPI_Comm_create_group, world, everyone, kTag, &present);
  CallNative(Entry::MPI_Group_free, &everyone);

  sem_post(&roll.answered);
  if (timed) pthread_join(timer, nullptr);
  return present;
}

}  // namespace tutti::core::mpi
