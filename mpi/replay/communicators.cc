// Communicators and groups, while the run is recorded or replayed. A rank that is alone makes them
// with itself as the only member, and the log answers the program's questions about them.

#include <algorithm>

#include "mpi/replay/state.h"

namespace tutti::core::mpi {
namespace {

using Ints = const int*;

void Announce(MPI_Comm parent) {
  TheJournal().Stamp(
      {.action = Action::kNewCommunicator, .communicator = replaying->NumberOf(parent)});
}

// A copy has its parent's members, so there is nothing to log but the call.
template <class... Info>
struct Duplicate {
  static int Call(Entry entry, MPI_Comm comm, Info... info, MPI_Comm* child) {
    Announce(comm);
    const int code = Below(entry, comm, info..., child);
    const auto parent = replaying->stand_ins.find(comm);
    if (code == MPI_SUCCESS && parent != replaying->stand_ins.end()) {
      replaying->stand_ins[*child] = parent->second;
    }
    return code;
  }
};

// Alone, a blocking copy does as well, and enrols the stand-in.
int Idup(Entry entry, MPI_Comm comm, MPI_Comm* child, MPI_Request* handle) {
  if (!TheJournal().alone()) {
    Announce(comm);
    return Below(entry, comm, child, handle);
  }
  const int code = Duplicate<>::Call(Entry::MPI_Comm_dup, comm, child);
  return code != MPI_SUCCESS ? code : PostNothing(handle);
}

// `Arguments` lie between the parent and the child.
template <class... Arguments>
struct Regroup {
  static int Call(Entry entry, MPI_Comm comm, Arguments... arguments, MPI_Comm* child) {
    Announce(comm);
    const bool alone = TheJournal().alone();
    const int code = alone ? MPI_SUCCESS : Below(entry, comm, arguments..., child);
    Membership own;
    if (!alone && code == MPI_SUCCESS && *child != MPI_COMM_NULL) {
      PMPI_Comm_rank(*child, &own.rank);
      PMPI_Comm_size(*child, &own.size);
    }
    TheJournal().Recall({{&own.rank, 1}, {&own.size, 1}});
    if (!alone) return code;
    PMPI_Comm_split(comm, own.size == 0 ? MPI_UNDEFINED : 0, 0, child);
    if (own.size != 0) replaying->stand_ins[*child] = own;
    return code;
  }
};

int FreeCommunicator(Entry entry, MPI_Comm* comm) {
  MPI_Comm freed = comm == nullptr ? MPI_COMM_NULL : *comm;
  const int code = Below(entry, comm);
  if (code != MPI_SUCCESS) return code;
  replaying->numbers.erase(freed);
  replaying->stand_ins.erase(freed);
  replaying->neighborhoods.erase(freed);
  return code;
}

template <int Membership::* kPart>
int AskStandIn(Entry entry, MPI_Comm comm, int* answer) {
  const auto stand_in = replaying->stand_ins.find(comm);
  if (stand_in == replaying->stand_ins.end() || answer == nullptr)
    return Below(entry, comm, answer);
  *answer = stand_in->second.*kPart;
  return MPI_SUCCESS;
}

template <class... Arguments>
struct GroupStandIn {
  static int Call(Entry /*entry*/, Arguments... /*arguments*/, MPI_Group* group) {
    return PMPI_Comm_group(MPI_COMM_SELF, group);
  }
};

std::span<int> Answer(int* first, int count = 1) {
  return {first, first == nullptr ? 0 : static_cast<size_t>(std::max(count, 0))};
}

template <class... Arguments>
int Ask(std::initializer_list<std::span<int>> answers, Entry entry, Arguments... arguments) {
  const int code = TheJournal().alone() ? MPI_SUCCESS : Below(entry, arguments...);
  TheJournal().Recall(answers);
  return code;
}

template <class... Arguments>
struct OneAnswer {
  static int Call(Entry entry, Arguments... arguments, int* answer) {
    return Ask({Answer(answer)}, entry, arguments..., answer);
  }
};

int CartShift(Entry entry, MPI_Comm comm, int direction, int call, int* source, int* destination) {
  return Ask({Answer(source), Answer(destination)}, entry, comm, direction, call, source,
             destination);
}

int CartCoords(Entry entry, MPI_Comm comm, int rank, int room, int* coordinates) {
  return Ask({Answer(coordinates, room)}, entry, comm, rank, room, coordinates);
}

int CartGet(Entry entry, MPI_Comm comm, int room, int* sizes, int* periods, int* coordinates) {
  return Ask({Answer(sizes, room), Answer(periods, room), Answer(coordinates, room)}, entry, comm,
             room, sizes, periods, coordinates);
}

int TranslateRanks(Entry entry, MPI_Group from, int count, Ints ranks, MPI_Group to, int* answers) {
  return Ask({Answer(answers, count)}, entry, from, count, ranks, to, answers);
}

void InterposeQuestions() {
  using enum Entry;
  Interpose<OneAnswer<MPI_Comm>::Call, MPI_Cartdim_get, MPI_Topo_test>();
  Interpose<OneAnswer<MPI_Comm, MPI_Comm>::Call, MPI_Comm_compare>();
  Interpose<OneAnswer<MPI_Comm, Ints>::Call, MPI_Cart_rank>();
  Interpose<OneAnswer<MPI_Group>::Call, MPI_Group_rank, MPI_Group_size>();
  Interpose<OneAnswer<MPI_Group, MPI_Group>::Call, MPI_Group_compare>();
  Interpose<CartShift, MPI_Cart_shift>();
  Interpose<CartCoords, MPI_Cart_coords>();
  Interpose<CartGet, MPI_Cart_get>();
  Interpose<TranslateRanks, MPI_Group_translate_ranks>();
}

int GraphNeighbors(Entry entry, MPI_Comm comm, int rank, int room, int* neighbors) {
  return Ask({Answer(neighbors, room)}, entry, comm, rank, room, neighbors);
}

int DistGraphDegrees(Entry entry, MPI_Comm comm, int* in, int* out, int* weighted) {
  return Ask({Answer(in), Answer(out), Answer(weighted)}, entry, comm, in, out, weighted);
}

int DistGraphNeighbors(Entry entry, MPI_Comm comm, int in, int* sources, int* in_weights, int out,
                       int* destinations, int* out_weights) {
  const auto weights = [](int* first, int count) {
    return Answer(first == MPI_UNWEIGHTED || first == MPI_WEIGHTS_EMPTY ? nullptr : first, count);
  };
  return Ask({Answer(sources, in), weights(in_weights, in), Answer(destinations, out),
              weights(out_weights, out)},
             entry, comm, in, sources, in_weights, out, destinations, out_weights);
}

void InterposeGraphs() {
  using enum Entry;
  Interpose<Regroup<int, Ints, Ints, int>::Call, MPI_Graph_create>();
  Interpose<Regroup<int, Ints, Ints, Ints, Ints, MPI_Info, int>::Call, MPI_Dist_graph_create>();
  Interpose<Regroup<int, Ints, Ints, int, Ints, Ints, MPI_Info, int>::Call,
            MPI_Dist_graph_create_adjacent>();
  if (TheJournal().header().payloads == 0) return;
  Interpose<OneAnswer<MPI_Comm, int>::Call, MPI_Graph_neighbors_count>();
  Interpose<GraphNeighbors, MPI_Graph_neighbors>();
  Interpose<DistGraphDegrees, MPI_Dist_graph_neighbors_count>();
  Interpose<DistGraphNeighbors, MPI_Dist_graph_neighbors>();
}

void InterposeStandIns() {
  using enum Entry;
  Interpose<AskStandIn<&Membership::rank>, MPI_Comm_rank>();
  Interpose<AskStandIn<&Membership::size>, MPI_Comm_size>();
  Interpose<GroupStandIn<MPI_Group, int, const void*>::Call, MPI_Group_incl, MPI_Group_excl,
            MPI_Group_range_incl, MPI_Group_range_excl>();
  Interpose<GroupStandIn<MPI_Group, MPI_Group>::Call, MPI_Group_union, MPI_Group_intersection,
            MPI_Group_difference>();
}

}  // namespace

void InterposeCommunicators() {
  using enum Entry;
  Interpose<Duplicate<>::Call, MPI_Comm_dup>();
  Interpose<Duplicate<MPI_Info>::Call, MPI_Comm_dup_with_info>();
  Interpose<Idup, MPI_Comm_idup>();
  Interpose<Regroup<int, int>::Call, MPI_Comm_split>();
  Interpose<Regroup<int, int, MPI_Info>::Call, MPI_Comm_split_type>();
  Interpose<Regroup<MPI_Group>::Call, MPI_Comm_create>();
  Interpose<Regroup<MPI_Group, int>::Call, MPI_Comm_create_group>();
  Interpose<Regroup<int, Ints, Ints, int>::Call, MPI_Cart_create>();
  Interpose<Regroup<Ints>::Call, MPI_Cart_sub>();
  Interpose<FreeCommunicator, MPI_Comm_free>();
  if (TheJournal().header().payloads != 0) InterposeQuestions();
  if (TheJournal().knows_topologies()) InterposeGraphs();
  if (TheJournal().alone()) InterposeStandIns();
}

}  // namespace tutti::core::mpi
