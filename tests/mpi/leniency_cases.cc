// What the standard forbids or leaves open, and programs do because their MPI lets them.
#include <malloc.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

constexpr int kUntouched = -1;

// A block from rank r holds r + 1, and the rest of its room stays as it was.
void CheckRooms(const Ints& got, const Ints& senders, int sent, int room) {
  for (size_t block = 0; block < senders.size(); ++block) {
    for (int i = 0; i < room; ++i)
      Check(got[block * room + i] == (i < sent ? senders[block] + 1 : kUntouched));
  }
}

void RoomForMoreThanIsSent() {
  const int ranks = Size();
  const int periodic = 1;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &ring);
  Ints everybody(ranks);
  std::iota(everybody.begin(), everybody.end(), 0);
  const Ints neighbors = {(Rank() + ranks - 1) % ranks, (Rank() + 1) % ranks};
  for (const auto& [sent, room] :
       {std::pair{3, 8}, {3, 100000}, {600, 601}, {50000, 100000}, {0, 5}}) {
    const int blocks = std::max(ranks, 2);
    const Ints in(static_cast<size_t>(blocks) * room, Rank() + 1);
    const Ints few(blocks, sent);
    const Ints many(blocks, room);
    Ints at(blocks);
    for (int block = 0; block < blocks; ++block) at[block] = block * room;
    Ints out;
    const auto fresh = [&] { return (out = Ints(in.size(), kUntouched)).data(); };
    MPI_Neighbor_alltoallv(in.data(), few.data(), at.data(), MPI_INT, fresh(), many.data(),
                           at.data(), MPI_INT, ring);
    CheckRooms(out, neighbors, sent, room);
    MPI_Neighbor_allgatherv(in.data(), sent, MPI_INT, fresh(), many.data(), at.data(), MPI_INT,
                            ring);
    CheckRooms(out, neighbors, sent, room);
    if (sent == 0) continue;  // Elsewhere the MPIs send nothing then, and their receivers hang.
    MPI_Scatterv(in.data(), few.data(), at.data(), MPI_INT, fresh(), room, MPI_INT, 0,
                 MPI_COMM_WORLD);
    CheckRooms(out, {0}, sent, room);
    MPI_Gatherv(in.data(), sent, MPI_INT, fresh(), many.data(), at.data(), MPI_INT, 0,
                MPI_COMM_WORLD);
    CheckRooms(out, Rank() == 0 ? everybody : Ints(), sent, room);
    MPI_Alltoallv(in.data(), few.data(), at.data(), MPI_INT, fresh(), many.data(), at.data(),
                  MPI_INT, MPI_COMM_WORLD);
    CheckRooms(out, everybody, sent, room);
    const std::vector<MPI_Datatype> types(ranks, MPI_INT);
    for (int& displacement : at) displacement *= sizeof(int);
    MPI_Alltoallw(in.data(), few.data(), at.data(), types.data(), fresh(), many.data(), at.data(),
                  types.data(), MPI_COMM_WORLD);
    CheckRooms(out, everybody, sent, room);
  }
  MPI_Comm_free(&ring);
}

// The operation reads the struct's first member, and writes its last.
void OneStructAsBytes() {
  struct Tally {
    int weight;
    std::array<char, 700000> padding;
    int sum;
  };
  const auto add = [](void* left, void* right, int* count, MPI_Datatype* /*type*/) {
    Check(*count == sizeof(Tally));
    static_cast<Tally*>(right)->sum +=
        static_cast<Tally*>(left)->sum * static_cast<Tally*>(left)->weight;
  };
  for (const int commutes : {0, 1}) {
    MPI_Op operation = MPI_OP_NULL;
    MPI_Op_create(add, commutes, &operation);
    std::vector<Tally> tallies(2);
    tallies[0].weight = 1;
    tallies[0].sum = Rank() + 1;
    const auto up_to = [](int ranks) { return ranks * (ranks + 1) / 2; };
    MPI_Allreduce(tallies.data(), &tallies[1], sizeof(Tally), MPI_BYTE, operation, MPI_COMM_WORLD);
    Check(tallies[1].sum == up_to(Size()));
    MPI_Scan(tallies.data(), &tallies[1], sizeof(Tally), MPI_BYTE, operation, MPI_COMM_WORLD);
    Check(tallies[1].sum == up_to(Rank() + 1));
    MPI_Reduce(tallies.data(), &tallies[1], sizeof(Tally), MPI_BYTE, operation, 0, MPI_COMM_WORLD);
    Check(Rank() != 0 || tallies[1].sum == up_to(Size()));
    MPI_Op_free(&operation);
  }
}

// The last rank has no edges, and the others form a ring.
void CallsThatRanksLeaveOut() {
  const int ring = Size() - 1;
  const int degree = Rank() < ring ? 1 : 0;
  const int to = (Rank() + 1) % ring;
  const int from = (Rank() + ring - 1) % ring;
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, degree, &from, &degree, degree, &to, &degree,
                                 MPI_INFO_NULL, 0, &graph);
  const int mine = Rank();
  std::array<int, 2> got = {kUntouched, kUntouched};
  if (degree != 0) {
    MPI_Neighbor_alltoall(&mine, 1, MPI_INT, got.data(), 1, MPI_INT, graph);
    MPI_Request halo = MPI_REQUEST_NULL;
    PERSISTENT(Neighbor_alltoall)(&mine, 1, MPI_INT, &got[1], 1, MPI_INT, graph, MPI_INFO_NULL,
                                  &halo);
    MPI_Start(&halo);
    Wait(halo);
    MPI_Request_free(&halo);
    Check(got == std::array{from, from});
    MPI_Bcast(nullptr, 0, MPI_INT, 0, graph);
    MPI_Allreduce(&mine, got.data(), 0, MPI_INT, MPI_SUM, graph);
    MPI_Alltoall(&mine, 0, MPI_INT, got.data(), 0, MPI_INT, graph);
  }
  Exercise(graph);
  MPI_Comm_free(&graph);
}

void RootFarAhead() {
  int word = 0;
  if (Rank() != 0) MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 3000; ++i) {
    word = Rank() == 0 ? i : kUntouched;
    MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
    Check(word == i);
  }
  for (int rank = 1; Rank() == 0 && rank < Size(); ++rank)
    MPI_Send(&word, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
}

// A user's operation takes scratch memory for the whole buffer.
void BurstKeepsLittleScratch() {
  constexpr int kCalls = 64;
  constexpr int kInts = 1 << 18;
  const auto add = [](void* left, void* right, int* count, MPI_Datatype* /*type*/) {
    for (int i = 0; i < *count; ++i) static_cast<int*>(right)[i] += static_cast<int*>(left)[i];
  };
  MPI_Op by_user = MPI_OP_NULL;
  MPI_Op_create(add, 1, &by_user);
  std::vector<Ints> sums(kCalls, Ints(kInts, 1));
  std::array<MPI_Request, kCalls> requests{};
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = heap_bytes();
  for (int i = 0; i < kCalls; ++i)
    MPI_Iallreduce(MPI_IN_PLACE, sums[i].data(), kInts, MPI_INT, i % 2 == 0 ? MPI_SUM : by_user,
                   MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(kCalls, requests.data(), MPI_STATUSES_IGNORE);
  Check(heap_bytes() <= before + (12 << 20));
  Check(std::ranges::count(sums, Ints(kInts, Size())) == kCalls);
  MPI_Op_free(&by_user);
}

}  // namespace

std::vector<Case> LeniencyCases() {
  return {{"lenient:room", RoomForMoreThanIsSent},
          {"lenient:struct", OneStructAsBytes},
          {"lenient:left-out", CallsThatRanksLeaveOut},
          {"lenient:ahead", RootFarAhead},
          {"lenient:burst", BurstKeepsLittleScratch}};
}

}  // namespace tutti::test
