// Communicators from every constructor, and those that go to the native MPI.

#include <unistd.h>

#include <array>
#include <utility>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

template <class Constructor, class... Arguments>
MPI_Comm MakeComm(Constructor constructor, Arguments... arguments) {
  MPI_Comm comm = MPI_COMM_NULL;
  constructor(arguments..., &comm);
  return comm;
}

void ExerciseAndFree(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return;
  Exercise(comm);
  MPI_Comm_free(&comm);
}

MPI_Comm NewRing() {
  const int size = Size();
  const int periodic = 1;
  return MakeComm(MPI_Cart_create, MPI_COMM_WORLD, 1, &size, &periodic, 1);
}

MPI_Comm NewBridgeBetweenEvenAndOdd() {
  MPI_Comm half = MakeComm(MPI_Comm_split, MPI_COMM_WORLD, Rank() % 2, 0);
  MPI_Comm bridge = MakeComm(MPI_Intercomm_create, half, 0, MPI_COMM_WORLD, 1 - Rank() % 2, 0);
  MPI_Comm_free(&half);
  return bridge;
}

void Constructors() {
  MPI_Comm world = MPI_COMM_WORLD;
  Exercise(MPI_COMM_SELF);
  ExerciseAndFree(MakeComm(MPI_Comm_dup, MPI_COMM_SELF));
  ExerciseAndFree(MakeComm(MPI_Comm_dup_with_info, world, MPI_INFO_NULL));
  ExerciseAndFree(MakeComm(MPI_Comm_split, world, Rank() % 2, -Rank()));
  ExerciseAndFree(MakeComm(MPI_Comm_split, world, Rank() == 0 ? MPI_UNDEFINED : 0, 0));
  ExerciseAndFree(
      MakeComm(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, -Rank(), MPI_INFO_NULL));

  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group two = MPI_GROUP_NULL;
  MPI_Comm_group(world, &everyone);
  const Ints members = {1, 0};
  MPI_Group_incl(everyone, 2, members.data(), &two);
  ExerciseAndFree(MakeComm(MPI_Comm_create, world, two));
  if (Rank() < 2) ExerciseAndFree(MakeComm(MPI_Comm_create_group, world, two, 0));
  MPI_Group_free(&two);
  MPI_Group_free(&everyone);

  const int one = 1;
  const int self = Rank();
  const Ints ends = {1, 2};
  MPI_Comm ring = NewRing();
  ExerciseAndFree(MakeComm(MPI_Cart_sub, ring, &one));
  ExerciseAndFree(ring);
  ExerciseAndFree(MakeComm(MPI_Graph_create, world, 2, ends.data(), members.data(), 0));
  ExerciseAndFree(
      MakeComm(MPI_Dist_graph_create, world, 1, &self, &one, &one, &one, MPI_INFO_NULL, 0));
  ExerciseAndFree(MakeComm(MPI_Dist_graph_create_adjacent, world, 1, &self, &one, 1, &self, &one,
                           MPI_INFO_NULL, 0));
  MPI_Comm bridge = NewBridgeBetweenEvenAndOdd();
  ExerciseAndFree(MakeComm(MPI_Intercomm_merge, bridge, 1 - Rank() % 2));
  MPI_Comm_free(&bridge);
}

void TopologiesThatLeaveARankOut() {
  const int places = Size() - 1;
  const Ints zeros(places);
  for (MPI_Comm comm :
       {MakeComm(MPI_Cart_create, MPI_COMM_WORLD, 1, &places, zeros.data(), 0),
        MakeComm(MPI_Graph_create, MPI_COMM_WORLD, places, zeros.data(), zeros.data(), 0)}) {
    Check((comm == MPI_COMM_NULL) == (Rank() == places));
    if (comm != MPI_COMM_NULL) ExerciseAndFree(MakeComm(MPI_Comm_dup, comm));
    ExerciseAndFree(comm);
  }
}

void IdupKeepsEverything() {
  MPI_Comm ring = NewRing();
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  MPI_Comm_set_attr(ring, key, &key);
  MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
#if MPI_VERSION >= 4
  MPI_Comm_idup_with_info(ring, MPI_INFO_NULL, &copy, &request);
#else
  MPI_Comm_idup(ring, &copy, &request);
#endif
  Wait(request);
  MPI_Comm_free(&ring);
  void* value = nullptr;
  int found = 0;
  int topology = 0;
  MPI_Comm_get_attr(copy, key, static_cast<void*>(&value), &found);
  MPI_Topo_test(copy, &topology);
  Check(found != 0 && value == &key && topology == MPI_CART);
  Check(ClassOf(MPI_Bcast(&found, 1, MPI_INT, -1, copy)) == MPI_ERR_ROOT);
  ExerciseAndFree(copy);
  MPI_Comm_free_keyval(&key);
}

// With `head_start`, rank 0 posts all before any other rank posts one. Open MPI copes only if it
// makes no progress between the calls.
void TenIdups(bool head_start) {
  std::array<MPI_Comm, 10> copies{};
  std::array<MPI_Request, 20> requests{};
  Ints sums(copies.size(), 1);
  if (head_start && Rank() != 0) {
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (size_t i = 0; i < copies.size(); ++i) {
    MPI_Comm_idup(MPI_COMM_WORLD, &copies[i], &requests[2 * i]);
    MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                   &requests[2 * i + 1]);
  }
  for (int peer = 1; head_start && Rank() == 0 && peer < Size(); ++peer) {
    MPI_Send(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
  }
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  Check(sums == Ints(sums.size(), Size()));
  for (MPI_Comm copy : copies) ExerciseAndFree(copy);
}

// Each copy has its handle, and the attributes, of the moment of its call.
void IdupsWhileAPeerIsLate() {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  MPI_Comm parent = MakeComm(MPI_Comm_dup, MPI_COMM_WORLD);
  std::array<MPI_Comm, 3> copies{};
  std::array<MPI_Request, 3> requests{};
  if (Rank() == 1) usleep(300'000);
  for (size_t i = 0; i < copies.size(); ++i) {
    MPI_Comm_set_attr(parent, key, &copies[i]);
    MPI_Comm_idup(parent, &copies[i], &requests[i]);
  }
  const auto at_the_call = copies;
  MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
  Check(copies == at_the_call);
  for (MPI_Comm& copy : copies) {
    void* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(copy, key, static_cast<void*>(&value), &found);
    Check(found != 0 && value == &copy);
    ExerciseAndFree(copy);
  }
  MPI_Comm_free(&parent);
  MPI_Comm_free_keyval(&key);
}

// The ranks' attributes differ in age. MPICH also puts off the callback while a request needs the
// communicator.
void CollectiveInDeleteCallback() {
  static bool armed = false;
  const auto on_delete = [](MPI_Comm comm, int, void*, void*) -> int {
    if (std::exchange(armed, false)) Exercise(comm);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_delete, &key, nullptr);
  MPI_Comm parent = MakeComm(MPI_Comm_dup, MPI_COMM_WORLD);
  MPI_Comm_set_attr(parent, key, nullptr);
  for (const bool held : {false, true}) {
    MPI_Comm child = MakeComm(MPI_Comm_dup, parent);
    if (Rank() == 0) MPI_Comm_delete_attr(child, key);
    if (Rank() == 0) MPI_Comm_set_attr(child, key, nullptr);
    MPI_Request request = MPI_REQUEST_NULL;
    if (held && Rank() == 1) MPI_Recv_init(nullptr, 0, MPI_INT, 0, 0, child, &request);
    armed = true;
    MPI_Comm_free(&child);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    Check(!armed);
  }
  MPI_Comm_free(&parent);
  MPI_Comm_free_keyval(&key);
}

void FreedWhileInUse() {
  MPI_Comm comm = MakeComm(MPI_Comm_dup, MPI_COMM_WORLD);
  int sum = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
  MPI_Comm_free(&comm);
  ExerciseAndFree(MakeComm(MPI_Comm_split, MPI_COMM_WORLD, Rank() % 2, 0));
  Wait(request);
  Check(sum == Size());
}

// Libraries clean up in this way. The duplicate and the request are never freed.
void CollectiveInFinalize() {
  static MPI_Comm comm = MakeComm(MPI_Comm_dup, MPI_COMM_WORLD);
  static MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_set_name(comm, "library");
  PERSISTENT(Barrier)(comm, MPI_INFO_NULL, &request);
  const auto clean_up = [](MPI_Comm, int, void*, void*) -> int {
    Exercise(comm);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

void LeftToNative() {
  MPI_Comm bridge = NewBridgeBetweenEvenAndOdd();
  const int one = 1;
  int others = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&one, &others, 1, MPI_INT, MPI_SUM, bridge, &request);
  Wait(request);
  Check(others == (Size() + Rank() % 2) / 2);
  MPI_Comm ring = NewRing();
  Ints neighbours(2);
  MPI_Neighbor_allgather(&one, 1, MPI_INT, neighbours.data(), 1, MPI_INT, ring);
  Check(neighbours == Ints{1, 1});
  // The MPI reuses the handle for a communicator that Tutti does not serve.
  MPI_Comm_disconnect(&ring);
  MPI_Comm copy = MakeComm(MPI_Comm_dup, bridge);
  MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, copy);
  Check(others == (Size() + Rank() % 2) / 2);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&bridge);
  Exercise(MPI_COMM_WORLD);
}

// With many members, their world ranks are found in another way.
void LargeSplits() {
  for (const int key : {-Rank(), Rank() % 3}) {
    MPI_Comm comm = MakeComm(MPI_Comm_split, MPI_COMM_WORLD, Rank() == 1 ? 1 : 0, key);
    Exercise(comm);
    MPI_Comm_free(&comm);
  }
}

}  // namespace

std::vector<Case> CommunicatorCases() {
  return {{"constructors", Constructors},
          {"rank-left-out", TopologiesThatLeaveARankOut},
          {"idup-keeps-everything", IdupKeepsEverything},
          {"ten-idups", [] { TenIdups(false); }},
          {"ten-idups-ahead", [] { TenIdups(true); }},
          {"idups-while-late", IdupsWhileAPeerIsLate},
          {"collective-in-delete-callback", CollectiveInDeleteCallback},
          {"freed-while-in-use", FreedWhileInUse},
          {"collective-in-finalize", CollectiveInFinalize},
          {"large:", LargeSplits},
          {"native:", LeftToNative}};
}

}  // namespace tutti::test
