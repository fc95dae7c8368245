// Completion calls on mixed arrays, persistent requests, and threads.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "tests/mpi/cases.h"

#ifdef MPI_ABI_VERSION  // Its names for the same conversions.
#define MPI_Request_c2f MPI_Request_toint
#define MPI_Request_f2c MPI_Request_fromint
#endif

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

void NativeErrorInMixedArray() {
  SetDefaultHandler(MPI_ERRORS_RETURN);
  Ints data(3);
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Ibarrier(MPI_COMM_WORLD, requests.data());
  MPI_Irecv(data.data(), 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Send(&data[1], 2, MPI_INT, (Rank() + 1) % Size(), 0, MPI_COMM_WORLD);
  Check(MPI_Waitall(2, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
  Check(ClassOf(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE);
  Check(statuses[0].MPI_ERROR == (requests[0] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING));
  Wait(requests[0]);
  SetDefaultHandler(MPI_ERRORS_ARE_FATAL);
}

std::pair<MPI_Comm, int> last_raised;
void NoteRaised(MPI_Comm* comm, int* code, ...) { last_raised = {*comm, ClassOf(*code)}; }

// Rank 0's barrier is pending throughout, since the others join it only afterwards.
void NativeErrorsKeepTheirHandler() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(NoteRaised, &handler);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, handler);
  SetDefaultHandler(handler);
  Ints data(8);
  std::array<MPI_Request, 2> requests{};
  for (int i = 0; Rank() == 1 && i < 4; ++i) MPI_Send(data.data(), 8, MPI_INT, 0, 0, comm);
  if (Rank() != 0) MPI_Recv(nullptr, 0, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
  MPI_Ibarrier(comm, requests.data());
  if (Rank() == 0) {
    MPI_Recv(data.data(), 2, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    Check(last_raised == std::pair<MPI_Comm, int>(comm, MPI_ERR_TRUNCATE));
    const auto receive_too_little = [&] {
      last_raised = {};
      MPI_Recv_init(data.data(), 2, MPI_INT, 1, 0, comm, &requests[1]);
      MPI_Start(&requests[1]);
    };
    int index = 0;
    int count = 0;
    std::array<MPI_Status, 2> statuses{};
    receive_too_little();
    MPI_Wait(&requests[1], statuses.data());
    Check(last_raised.second == MPI_ERR_TRUNCATE);
    receive_too_little();
    MPI_Waitany(2, requests.data(), &index, statuses.data());
    Check(last_raised.second == MPI_ERR_TRUNCATE && index == 1);
    receive_too_little();
    MPI_Waitsome(2, requests.data(), &count, &data[4], statuses.data());
    Check(last_raised.second != MPI_SUCCESS && count == 1 && data[4] == 1);
    for (int peer = 1; peer < Size(); ++peer) MPI_Send(nullptr, 0, MPI_INT, peer, 1, comm);
  }
  Wait(requests[0]);
  SetDefaultHandler(MPI_ERRORS_ARE_FATAL);
  MPI_Comm_free(&comm);
  MPI_Errhandler_free(&handler);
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
  std::vector<int> converted;
  if (Rank() != 0) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int& sum : sums) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    converted.push_back(MPI_Request_c2f(request));
  }
  int done = 0;
  MPI_Request_get_status(MPI_Request_f2c(converted[0]), &done, MPI_STATUS_IGNORE);
  Check(Rank() != 0 || done == 0);
  const auto is_complete =
      reinterpret_cast<int (*)(MPI_Request)>(dlsym(RTLD_DEFAULT, "MPIX_Request_is_complete"));
  Check(Rank() != 0 || is_complete == nullptr || is_complete(MPI_Request_f2c(converted[0])) == 0);
  for (int peer = 1; Rank() == 0 && peer < Size(); ++peer) {
    MPI_Send(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    MPI_Request request = MPI_Request_f2c(converted[i]);
    for (done = 0; done == 0;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    Check(sums[i] == Size() && (is_complete == nullptr || is_complete(request) != 0));
    Wait(request);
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

decltype(&MPI_Barrier) barrier_from_before_init = nullptr;

// Each name leads to Tutti, however the program has come by it.
void OtherWaysToTheSameCall() {
  using Barrier = decltype(&MPI_Barrier);
  Dl_info native{};
  dladdr(reinterpret_cast<void*>(&MPI_Get_version), &native);
  void* library = dlopen(native.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  static constexpr Barrier kInData = &PMPI_Barrier;
  for (const Barrier other :
       {barrier_from_before_init, *static_cast<const volatile Barrier*>(&kInData),
        reinterpret_cast<Barrier>(dlsym(RTLD_DEFAULT, "PMPI_Barrier")),
        reinterpret_cast<Barrier>(dlsym(library, "MPI_Barrier"))}) {
    (Rank() == 0 ? other : MPI_Barrier)(MPI_COMM_WORLD);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  Check(PMPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && request == MPI_REQUEST_NULL);
}

void StaleRequest() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Request copy = request;
  Wait(request);
  Wait(copy);
}

}  // namespace

std::vector<Case> RequestCases() {
  return {{"mixed-arrays", MixedArrays},
          {"native-error-in-mixed-array", NativeErrorInMixedArray},
          {"native-errors-keep-their-handler", NativeErrorsKeepTheirHandler},
          {"persistent-requests", PersistentRequests},
          {"status-and-conversion", StatusAndConversion},
          {"other-ways", OtherWaysToTheSameCall, [] { barrier_from_before_init = MPI_Barrier; }},
          {"threads:", Threads},
          {"fatal:stale", StaleRequest}};
}

}  // namespace tutti::test
