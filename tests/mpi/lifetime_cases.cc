// What lives beside the world or outlives it: MPI sessions, revoked communicators, and what
// callbacks free in MPI_Finalize.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

// The headers may be older than the library.
template <class... Arguments>
int CallByName(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

uintptr_t session = 0;

void OpenSession() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
  CallByName("MPI_Session_init", info, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Info_free(&info);
}

MPI_Comm CommOfSession(const char* set, const char* tag) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  CallByName("MPI_Group_from_session_pset", session, set, &group);
  CallByName("MPI_Comm_create_from_group", group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

// A collective and two messages in one array.
void MixedRound(MPI_Comm comm) {
  std::array<MPI_Request, 3> requests{};
  Ints values = {1, 0, 7};
  MPI_Iallreduce(MPI_IN_PLACE, values.data(), 1, MPI_INT, MPI_SUM, comm, requests.data());
  MPI_Irecv(&values[1], 1, MPI_INT, Rank(comm), 0, comm, &requests[1]);
  MPI_Isend(&values[2], 1, MPI_INT, Rank(comm), 0, comm, &requests[2]);
  for (int done = 0; done == 0;) MPI_Testall(3, requests.data(), &done, MPI_STATUSES_IGNORE);
  Check(values == Ints{Size(comm), 7, 7});
}

// The world has MPI_THREAD_SINGLE.
void ThreadsOfASession() {
  if (session == 0) OpenSession();
  std::array comms = {CommOfSession("mpi://SELF", "a"), CommOfSession("mpi://SELF", "b")};
  std::atomic<bool> stop = false;
  std::vector<std::thread> threads;
  threads.reserve(comms.size());
  for (MPI_Comm comm : comms) {
    threads.emplace_back([&stop, comm] {
      while (!stop) MixedRound(comm);
    });
  }
  const double end = MPI_Wtime() + 1;
  for (int going = 1; going != 0;) {
    MixedRound(MPI_COMM_WORLD);
    going = MPI_Wtime() < end;
    MPI_Bcast(&going, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  stop = true;
  for (std::thread& thread : threads) thread.join();
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  CallByName("MPI_Session_finalize", &session);
}

MPI_Comm merged = MPI_COMM_NULL;
MPI_Request summing = MPI_REQUEST_NULL;
int sum = 0;

void MergeInASession() {
  static constexpr int kOne = 1;
  OpenSession();
  MPI_Comm all = CommOfSession("mpi://WORLD", "all");
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Comm_split(all, Rank() % 2, 0, &half);
  MPI_Intercomm_create(half, 0, all, 1 - Rank() % 2, 0, &bridge);
  MPI_Intercomm_merge(bridge, Rank() % 2, &merged);
  for (MPI_Comm* comm : {&bridge, &half, &all}) MPI_Comm_free(comm);
  MixedRound(merged);
  PERSISTENT(Allreduce)(&kOne, &sum, 1, MPI_INT, MPI_SUM, merged, MPI_INFO_NULL, &summing);
}

void UseAfterTheWorld() {
  MPI_Start(&summing);
  Wait(summing);
  Check(sum == Size(merged));
  MPI_Request_free(&summing);
  MPI_Comm_free(&merged);
  CallByName("MPI_Session_finalize", &session);
}

void Revoked() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  Exercise(comm);
  CallByName("MPIX_Comm_revoke", comm);
  int value = 0;
  const int refusal = ClassOf(MPI_Send(&value, 1, MPI_INT, Rank(), 0, comm));
  Check(refusal != MPI_SUCCESS && ClassOf(MPI_Barrier(comm)) == refusal);
  Check(ClassOf(MPI_Bcast(&value, 1, MPI_INT, 0, comm)) == refusal);
  Exercise(MPI_COMM_WORLD);
}

// Open MPI deletes the world's attributes when it can no longer communicate.
void PersistentRequestsEndInFinalize() {
  struct Library {
    int sum = 1;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  static std::array<Library, 2> libraries;
  const auto clean_up = [](MPI_Comm, int, void* value, void*) -> int {
    Library& library = *static_cast<Library*>(value);
    MPI_Start(&library.request);
    Wait(library.request);
    Check(library.sum == Size() && MPI_Request_free(&library.request) == MPI_SUCCESS);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, nullptr);
  for (Library& library : libraries) {
    PERSISTENT(Allreduce)(MPI_IN_PLACE, &library.sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                          MPI_INFO_NULL, &library.request);
  }
  MPI_Comm_set_attr(MPI_COMM_SELF, key, libraries.data());
#ifndef OPEN_MPI
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, &libraries[1]);
#endif
}

}  // namespace

std::vector<Case> LifetimeCases() {
  return {{"session-before:", ThreadsOfASession, OpenSession},
          {"session-after:", ThreadsOfASession},
          {"session-merge:", MergeInASession, nullptr, UseAfterTheWorld},
          {"revoked:", Revoked},
          {"persistent-in-finalize", PersistentRequestsEndInFinalize}};
}

}  // namespace tutti::test
