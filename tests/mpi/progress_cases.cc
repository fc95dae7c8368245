// Progress in both directions between the collectives and everything else.

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <string>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

// Rank 1 reaches `release` only after a reduction that needs rank 0, which is in `block`, to run
// the user's function.
void CheckProgressDuring(const std::function<void()>& block, const std::function<void()>& release) {
  MPI_Op join = NewJoin();
  Ints digits(100'000, DigitOf(Rank()));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, digits.data(), static_cast<int>(digits.size()), MPI_INT, join,
                 MPI_COMM_WORLD, &request);
  if (Rank() == 0) block();
  Wait(request);
  if (Rank() != 0) release();
  Check(digits == Ints(digits.size(), JoinedDigits(Size())));
  MPI_Op_free(&join);
}

void NativeCallsDriveCollectives() {
  MPI_Comm world = MPI_COMM_WORLD;
  int value = Rank();
  const auto send = [&] {
    if (Rank() < 2) MPI_Ssend(&value, 1, MPI_INT, 1 - Rank(), 0, world);
  };
  const auto receive = [&] {
    if (Rank() < 2) MPI_Recv(&value, 1, MPI_INT, 1 - Rank(), 0, world, MPI_STATUS_IGNORE);
  };
  const auto swap = [&] {
    if (Rank() >= 2) return;
    value = Rank();
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - Rank(), 0, 1 - Rank(), 0, world,
                         MPI_STATUS_IGNORE);
    Check(value == 1 - Rank());
  };
  const auto spin = [&] {
    for (int found = 0; found == 0;) MPI_Iprobe(1, 0, world, &found, MPI_STATUS_IGNORE);
    receive();
  };
  const auto match = [&] {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Mprobe(1, 0, world, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  };
  const auto wait = [&] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, world, &request);
    Wait(request);
  };
  const auto split = [&] {
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Comm_split(world, 0, 0, &child);
    MPI_Comm_free(&child);
  };
  CheckProgressDuring(receive, send);
  CheckProgressDuring(send, receive);
  CheckProgressDuring(swap, swap);
#if MPI_VERSION >= 4
  const auto large_swap = [&] {
    if (Rank() >= 2) return;
    MPI_Sendrecv_replace_c(&value, 1, MPI_INT, 1 - Rank(), 0, 1 - Rank(), 0, world,
                           MPI_STATUS_IGNORE);
  };
  CheckProgressDuring(large_swap, large_swap);
#endif
  CheckProgressDuring(spin, send);
  CheckProgressDuring(match, send);
  CheckProgressDuring(wait, send);
  CheckProgressDuring(split, split);
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_dup(world, &other);
  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, other, static_cast<void*>(&base), &window);
  const auto fence = [&] { MPI_Win_fence(0, window); };
  CheckProgressDuring(fence, fence);
  MPI_Win_free(&window);
  MPI_Comm_free(&other);
}

// The synchronous send ends only when rank 0, which is in a barrier, lets its MPI match it.
void CollectivesDriveNative() {
  for (const bool testing : {false, true}) {
    int value = Rank();
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request barrier = MPI_REQUEST_NULL;
    if (Rank() == 0) MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &receive);
    MPI_Barrier(MPI_COMM_WORLD);
    if (Rank() == 1) MPI_Ssend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; testing && done == 0;) MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    Wait(barrier);
    Wait(receive);
    Check(Rank() != 0 || value == 1);
  }
}

// Rank 0 is always the last to arrive, and has to acknowledge a synchronous send.
void ARankThatNeverWaitsDrivesNative() {
  for (const bool blocking : {true, false}) {
    MPI_Request message = MPI_REQUEST_NULL;
    if (Rank() == 0) MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &message);
    MPI_Barrier(MPI_COMM_WORLD);
    if (Rank() == 1) {
      usleep(5'000);
      MPI_Issend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &message);
    }
    for (int sent = 0, round = 0; sent == 0; ++round) {
      Check(round < 50);
      if (Rank() == 0) usleep(30'000);
      if (Rank() == 1) MPI_Test(&message, &sent, MPI_STATUS_IGNORE);
      MPI_Request request = MPI_REQUEST_NULL;
      if (blocking) MPI_Bcast(&sent, 1, MPI_INT, 1, MPI_COMM_WORLD);
      if (!blocking) MPI_Ibcast(&sent, 1, MPI_INT, 1, MPI_COMM_WORLD, &request);
      if (!blocking) Wait(request);
      if (Rank() == 1) usleep(25'000);
    }
    Wait(message);
  }
}

// Rank 0 waits for a message that is sent only after the collective, which so has to advance within
// that wait.
void NativeWaitAdvancesACollective() {
  for (const bool testing : {false, true}) {
    Ints sums(100'000, 1);
    MPI_Request collective = MPI_REQUEST_NULL;
    MPI_Request message = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_INT, MPI_SUM,
                   MPI_COMM_WORLD, &collective);
    if (Rank() == 0) MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &message);
    for (int done = 0; testing && done == 0;) MPI_Test(&message, &done, MPI_STATUS_IGNORE);
    Wait(message);
    Wait(collective);
    if (Rank() == 1) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    Check(sums == Ints(sums.size(), Size()));
  }
}

// A sleeper would hold up the one-sided operations that are aimed at it.
void AWaiterNeverSleeps() {
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  if (Rank() == 1) usleep(300'000);
  const long before = sleeps();
  MPI_Barrier(MPI_COMM_WORLD);
  Check(sleeps() - before < 30);
}

// MPICH advances a file's request only in the calls that are given it. The others need rank 0's
// part of the write before they join the barrier.
void FileRequestInMixedArray() {
  const std::string path = std::string(std::getenv("TEST_TMPDIR")) + "/mixed-array";
  MPI_File file = MPI_FILE_NULL;
  Check(MPI_File_open(MPI_COMM_WORLD, path.c_str(),
                      MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                      &file) == MPI_SUCCESS);
  for (int call = 0; call < 4; ++call) {
    const int mine = 10 * call + Rank();
    std::array<MPI_Request, 2> requests{};
    MPI_File_iwrite_at_all(file, Rank() * MPI_Offset{sizeof mine}, &mine, 1, MPI_INT, &requests[1]);
    if (Rank() != 0) Wait(requests[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, requests.data());
    for (Ints indices(2); requests != std::array{MPI_REQUEST_NULL, MPI_REQUEST_NULL};) {
      int answer = 0;
      std::array<MPI_Status, 2> statuses{};
      if (call == 0) MPI_Waitall(2, requests.data(), statuses.data());
      if (call == 1) MPI_Testall(2, requests.data(), &answer, statuses.data());
      if (call == 2) MPI_Waitany(2, requests.data(), &answer, statuses.data());
      if (call == 3) MPI_Waitsome(2, requests.data(), &answer, indices.data(), statuses.data());
    }
    int written = -1;
    MPI_File_read_at_all(file, Rank() * MPI_Offset{sizeof mine}, &written, 1, MPI_INT,
                         MPI_STATUS_IGNORE);
    Check(written == mine);
  }
  MPI_File_close(&file);
}

}  // namespace

std::vector<Case> ProgressCases() {
  return {{"native-calls-drive-collectives", NativeCallsDriveCollectives},
          {"collectives-drive-native", CollectivesDriveNative},
          {"never-waits", ARankThatNeverWaitsDrivesNative},
          {"file-request", FileRequestInMixedArray},
          {"crossed:", NativeWaitAdvancesACollective},
          {"crowded:", AWaiterNeverSleeps}};
}

}  // namespace tutti::test
