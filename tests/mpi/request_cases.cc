// Completion calls on mixed arrays, persistent requests, progress in both directions, and threads.

#include <algorithm>
#include <array>
#include <functional>
#include <thread>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

// Two collectives and two messages that are active, and three requests that are not.
struct Mixture {
  static constexpr int kCount = 7;
  static constexpr int kReceive = 1;

  Mixture() {
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &requests[kReceive]);
    MPI_Recv_init(&received, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, &requests[2]);
    PERSISTENT(Barrier)(MPI_COMM_WORLD, MPI_INFO_NULL, &requests[3]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % Size(), 9, MPI_COMM_WORLD, &requests[4]);
    requests[5] = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[6]);
  }

  void Note(int index, const MPI_Status& status) {
    completed.push_back(index);
    if (index == kReceive) Check(status.MPI_SOURCE == received && status.MPI_TAG == 9);
  }

  void NoteAll() {
    for (const int index : {0, 1, 4, 6}) Note(index, statuses[index]);
    Check(statuses[3].MPI_TAG == MPI_ANY_TAG && statuses[5].MPI_SOURCE == MPI_ANY_SOURCE);
  }

  void Verify() {
    std::ranges::sort(completed);
    Check(completed == Ints{0, 1, 4, 6});
    Check(sum == Size() && received == (rank + Size() - 1) % Size());
    MPI_Request_free(&requests[2]);
    MPI_Request_free(&requests[3]);
    Check(std::ranges::count(requests, MPI_REQUEST_NULL) == kCount);
  }

  int rank = Rank();
  int sum = 1;
  int received = -1;
  std::array<MPI_Request, kCount> requests{};
  std::array<MPI_Status, kCount> statuses{};
  Ints completed;
};

void CompleteOneByOne(Mixture& m, bool wait) {
  for (int index = 0; index < Mixture::kCount; ++index) {
    int done = 0;
    if (wait) MPI_Wait(&m.requests[index], &m.statuses[index]);
    while (!wait && done == 0) MPI_Test(&m.requests[index], &done, &m.statuses[index]);
  }
  m.NoteAll();
}

void CompleteAll(Mixture& m, bool wait) {
  const auto before = m.requests;
  if (wait) MPI_Waitall(Mixture::kCount, m.requests.data(), m.statuses.data());
  for (int done = 0; !wait && done == 0;) {
    Check(m.requests == before);
    MPI_Testall(Mixture::kCount, m.requests.data(), &done, m.statuses.data());
  }
  m.NoteAll();
}

void CompleteAny(Mixture& m, bool wait) {
  for (int index = 0, done = 1; done == 0 || index != MPI_UNDEFINED;) {
    MPI_Status status;
    if (wait) MPI_Waitany(Mixture::kCount, m.requests.data(), &index, &status);
    if (!wait) MPI_Testany(Mixture::kCount, m.requests.data(), &index, &done, &status);
    if (index != MPI_UNDEFINED) m.Note(index, status);
  }
}

void CompleteSome(Mixture& m, bool wait) {
  for (int count = 0; count != MPI_UNDEFINED;) {
    Ints indices(Mixture::kCount);
    (wait ? MPI_Waitsome : MPI_Testsome)(Mixture::kCount, m.requests.data(), &count, indices.data(),
                                         m.statuses.data());
    for (int i = 0; i < count; ++i) m.Note(indices[i], m.statuses[i]);
  }
}

void MixedArrays() {
  for (const auto complete : {CompleteOneByOne, CompleteAll, CompleteAny, CompleteSome}) {
    for (const bool wait : {false, true}) {
      Mixture mixture;
      complete(mixture, wait);
      mixture.Verify();
    }
  }
}

void HostErrorInMixedArray() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  Ints data(3);
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Ibarrier(MPI_COMM_WORLD, requests.data());
  MPI_Irecv(data.data(), 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Send(&data[1], 2, MPI_INT, (Rank() + 1) % Size(), 0, MPI_COMM_WORLD);
  Check(MPI_Waitall(2, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
  Check(statuses[0].MPI_ERROR == MPI_SUCCESS && ClassOf(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

void PersistentRequests() {
  std::array<int, 3> values{};
  std::array<MPI_Request, 3> requests{};
  PERSISTENT(Allreduce)(MPI_IN_PLACE, values.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                        MPI_INFO_NULL, requests.data());
  PERSISTENT(Bcast)(&values[1], 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Recv_init(&values[2], 1, MPI_INT, Rank(), 0, MPI_COMM_WORLD, &requests[2]);
  if (Rank() % 2 == 1) std::ranges::reverse(requests);
  for (int round = 1; round < 4; ++round) {
    values = {round, round + Rank(), 0};
    MPI_Startall(3, requests.data());
    MPI_Send(&round, 1, MPI_INT, Rank(), 0, MPI_COMM_WORLD);
    MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
    Check(values == std::array{round * Size(), round, round});
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

// Rank 0 posts hundreds before any other posts one.
void StatusAndConversion() {
  Ints sums(300, 1);
  std::vector<MPI_Fint> converted;
  if (Rank() != 0) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int& sum : sums) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    converted.push_back(MPI_Request_c2f(request));
  }
  int done = 0;
  MPI_Request_get_status(MPI_Request_f2c(converted[0]), &done, MPI_STATUS_IGNORE);
  Check(Rank() != 0 || done == 0);
  for (int peer = 1; Rank() == 0 && peer < Size(); ++peer) {
    MPI_Send(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    MPI_Request request = MPI_Request_f2c(converted[i]);
    for (done = 0; done == 0;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    Check(sums[i] == Size());
    Wait(request);
  }
}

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

void HostCallsDriveCollectives() {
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
}

// The synchronous send ends only when rank 0, which is in a barrier, lets its host match it.
void CollectivesDriveHost() {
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

void Threads() {
  std::array<MPI_Comm, 3> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const auto work = [](MPI_Comm comm) {
    for (int round = 0; round < 20; ++round) {
      MPI_Op join = NewJoin();
      int digits = DigitOf(Rank());
      std::array<MPI_Request, 3> requests{};
      MPI_Iallreduce(MPI_IN_PLACE, &digits, 1, MPI_INT, join, comm, requests.data());
      MPI_Op_free(&join);
      MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[1]);
      MPI_Isend(nullptr, 0, MPI_INT, (Rank() + 1) % Size(), 0, comm, &requests[2]);
      MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
      Check(digits == JoinedDigits(Size()));
      Exercise(comm);
    }
    MPI_Comm_free(&comm);
  };
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (MPI_Comm comm : comms) threads.emplace_back(work, comm);
}

void BypassedWait() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  PMPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace

std::vector<Case> RequestCases() {
  return {{"mixed-arrays", MixedArrays},
          {"host-error-in-mixed-array", HostErrorInMixedArray},
          {"persistent-requests", PersistentRequests},
          {"status-and-conversion", StatusAndConversion},
          {"host-calls-drive-collectives", HostCallsDriveCollectives},
          {"collectives-drive-host", CollectivesDriveHost},
          {"threads:", Threads},
          {"fatal:bypass", BypassedWait}};
}

}  // namespace tutti::test
