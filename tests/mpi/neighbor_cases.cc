// The neighbourhood collectives: each call, in each form, on each kind of topology.
#include <algorithm>
#include <random>
#include <vector>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

// Where a block comes from: a rank, and the block of that rank.
struct Origin {
  int rank;
  int block;
};

struct Topology {
  MPI_Comm comm = MPI_COMM_NULL;
  int out_degree = 0;
  std::vector<Origin> origins;
};

Topology NewGrid(Ints sizes, Ints periodic) {
  Topology grid = {.out_degree = 2 * static_cast<int>(sizes.size())};
  MPI_Cart_create(MPI_COMM_WORLD, grid.out_degree / 2, sizes.data(), periodic.data(), 0,
                  &grid.comm);
  for (int axis = 0; grid.comm != MPI_COMM_NULL && axis < grid.out_degree / 2; ++axis) {
    int before = 0;
    int after = 0;
    MPI_Cart_shift(grid.comm, axis, 1, &before, &after);
    grid.origins.insert(grid.origins.end(), {{before, 2 * axis + 1}, {after, 2 * axis}});
  }
  return grid;
}

// By rank, its destinations. Edges repeat and loop, and the last rank of three or more has none.
std::vector<Ints> RandomEdges(unsigned seed, bool symmetric) {
  std::minstd_rand random(seed);
  const int joined = Size() > 2 ? Size() - 1 : Size();
  std::vector<Ints> lists(Size());
  for (int edge = 0; edge < 3 * joined; ++edge) {
    const auto from = static_cast<int>(random() % joined);
    const auto to = static_cast<int>(random() % joined);
    lists[from].push_back(to);
    if (symmetric && from != to) lists[to].push_back(from);
  }
  return lists;
}

// The k-th time that a rank is named as a source stands for its k-th edge to this one.
std::vector<Origin> OriginsOf(const Ints& sources, const std::vector<Ints>& destinations) {
  std::vector<Origin> origins;
  Ints next(Size());
  for (const int source : sources) {
    while (destinations[source][next[source]] != Rank()) ++next[source];
    origins.push_back({source, next[source]++});
  }
  return origins;
}

Topology NewGraph(unsigned seed) {
  const std::vector<Ints> lists = RandomEdges(seed, true);
  Ints ends;
  Ints edges;
  for (const Ints& list : lists) {
    edges.insert(edges.end(), list.begin(), list.end());
    ends.push_back(static_cast<int>(edges.size()));
  }
  Topology graph = {.out_degree = static_cast<int>(lists[Rank()].size()),
                    .origins = OriginsOf(lists[Rank()], lists)};
  MPI_Graph_create(MPI_COMM_WORLD, Size(), ends.data(), edges.data(), 0, &graph.comm);
  return graph;
}

Topology NewDistributedGraph(unsigned seed) {
  const std::vector<Ints> lists = RandomEdges(seed, false);
  Ints sources;
  for (int rank = 0; rank < Size(); ++rank)
    sources.insert(sources.end(), std::ranges::count(lists[rank], Rank()), rank);
  std::ranges::shuffle(sources, std::minstd_rand(seed));
  Topology graph = {.out_degree = static_cast<int>(lists[Rank()].size()),
                    .origins = OriginsOf(sources, lists)};
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(),
                                 MPI_UNWEIGHTED, graph.out_degree, lists[Rank()].data(),
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph.comm);
  return graph;
}

// The arguments of every call. Blocks are sent as plain ints and received as `spread` times as
// wide.
class Halo {
 public:
  enum class Blocks : uint8_t { kOneForAll, kOneEach };

  Halo(const Topology& topology, Blocks blocks, bool unequal, int scale, int spread)
      : topology_(topology), blocks_(blocks), unequal_(unequal), scale_(scale), spread_(spread) {
    MPI_Type_create_resized(MPI_INT, 0, static_cast<MPI_Aint>(spread * sizeof(int)), &type);
    MPI_Type_commit(&type);
    for (int block = 0; block < (blocks == Blocks::kOneEach ? topology.out_degree : 1); ++block)
      send.Add(CountOf({Rank(), block}), unequal, 1, MPI_INT);
    for (const Origin origin : topology.origins)
      receive.Add(CountOf(Sent(origin)), unequal, spread, type);
  }
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;
  ~Halo() { MPI_Type_free(&type); }

  void Fill() {
    ++round_;
    std::ranges::fill(receive.data, -1);
    for (int block = 0; block < std::ssize(send.counts); ++block) {
      for (int i = 0; i < send.counts[block]; ++i)
        send.data[send.offsets[block] + i] = Value({Rank(), block}, i);
    }
  }

  void Verify() const {
    Ints expected(receive.data.size(), -1);
    for (size_t block = 0; const Origin origin : topology_.origins) {
      for (int i = 0; origin.rank != MPI_PROC_NULL && i < receive.counts[block]; ++i) {
        expected[static_cast<size_t>(receive.offsets[block] + i) * spread_] =
            Value(Sent(origin), i);
      }
      ++block;
    }
    Check(receive.data == expected);
  }

  struct Side {
    void Add(int count, bool gap, int spread, MPI_Datatype item) {
      data.resize(data.size() + (gap ? spread : 0));
      offsets.push_back(static_cast<int>(data.size() / spread));
      addresses.push_back(static_cast<MPI_Aint>(data.size() * sizeof(int)));
      counts.push_back(count);
      types.push_back(item);
      data.resize(data.size() + static_cast<size_t>(count) * spread);
    }

    Ints data;
    Ints counts;
    Ints offsets;
    std::vector<MPI_Aint> addresses;
    std::vector<MPI_Datatype> types;
  };

  Side send;
  Side receive;
  MPI_Datatype type = MPI_DATATYPE_NULL;

 private:
  Origin Sent(Origin origin) const {
    return {origin.rank, blocks_ == Blocks::kOneEach ? origin.block : 0};
  }
  int CountOf(Origin origin) const {
    return scale_ *
           (unequal_ && origin.rank != MPI_PROC_NULL ? (origin.rank + origin.block + 1) % 4 : 1);
  }
  int Value(Origin origin, int index) const {
    return ((index * 16 + origin.rank) * 64 + origin.block) * 4 + round_;
  }

  const Topology& topology_;
  const Blocks blocks_;
  const bool unequal_;
  const int scale_;
  const int spread_;
  int round_ = 0;
};

void InEachForm(Halo& halo, auto blocking, auto nonblocking, auto persistent, auto... arguments) {
  halo.Fill();
  blocking(arguments...);
  halo.Verify();
  MPI_Request request = MPI_REQUEST_NULL;
  halo.Fill();
  nonblocking(arguments..., &request);
  Wait(request);
  halo.Verify();
  persistent(arguments..., MPI_INFO_NULL, &request);
  for (int run = 0; run < 2; ++run) {
    halo.Fill();
    MPI_Start(&request);
    Wait(request);
    halo.Verify();
  }
  MPI_Request_free(&request);
}

void EveryNeighborCall(const Topology& topology, int scale, int spread) {
  using enum Halo::Blocks;
  MPI_Comm comm = topology.comm;
  Halo a(topology, kOneForAll, false, scale, spread);
  InEachForm(a, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, PERSISTENT(Neighbor_allgather),
             a.send.data.data(), scale, MPI_INT, a.receive.data.data(), scale, a.type, comm);
  Halo b(topology, kOneForAll, true, scale, spread);
  InEachForm(b, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, PERSISTENT(Neighbor_allgatherv),
             b.send.data.data() + 1, b.send.counts[0], MPI_INT, b.receive.data.data(),
             b.receive.counts.data(), b.receive.offsets.data(), b.type, comm);
  Halo c(topology, kOneEach, false, scale, spread);
  InEachForm(c, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, PERSISTENT(Neighbor_alltoall),
             c.send.data.data(), scale, MPI_INT, c.receive.data.data(), scale, c.type, comm);
  Halo d(topology, kOneEach, true, scale, spread);
  Halo::Side& out = d.send;
  Halo::Side& in = d.receive;
  InEachForm(d, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, PERSISTENT(Neighbor_alltoallv),
             out.data.data(), out.counts.data(), out.offsets.data(), MPI_INT, in.data.data(),
             in.counts.data(), in.offsets.data(), d.type, comm);
  InEachForm(d, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, PERSISTENT(Neighbor_alltoallw),
             out.data.data(), out.counts.data(), out.addresses.data(), out.types.data(),
             in.data.data(), in.counts.data(), in.addresses.data(), in.types.data(), comm);
#if MPI_VERSION >= 4
  const std::vector<MPI_Count> sent(out.counts.begin(), out.counts.end());
  const std::vector<MPI_Count> received(in.counts.begin(), in.counts.end());
  InEachForm(d, MPI_Neighbor_alltoallw_c, MPI_Ineighbor_alltoallw_c, MPI_Neighbor_alltoallw_init_c,
             out.data.data(), sent.data(), out.addresses.data(), out.types.data(), in.data.data(),
             received.data(), in.addresses.data(), in.types.data(), comm);
#endif
}

void NeighborMatrix() {
  std::vector<Topology> topologies = {NewGrid({Size()}, {0}), NewGrid({Size(), 1}, {1, 1}),
                                      NewGrid({1, 2, Size() / 2}, {0, 1, 1})};
  for (unsigned seed = 1; seed <= 3; ++seed)
    topologies.insert(topologies.end(), {NewGraph(seed), NewDistributedGraph(seed)});
  for (Topology& topology : topologies) {
    if (topology.comm == MPI_COMM_NULL) continue;
    EveryNeighborCall(topology, 3, 2);
    MPI_Comm original = topology.comm;
    MPI_Comm_dup(original, &topology.comm);
    MPI_Comm_free(&original);
    EveryNeighborCall(topology, 1, 1);
    EveryNeighborCall(topology, 5000, 1);
    MPI_Comm_free(&topology.comm);
  }
}

void NeighborsDisagree() {
  Ints sent(4);
  Ints received(4);
  MPI_Neighbor_alltoall(sent.data(), Rank() == 0 ? 2 : 1, MPI_INT, received.data(), 1, MPI_INT,
                        NewGrid({2}, {1}).comm);
}

}  // namespace

std::vector<Case> NeighborCases() {
  return {{"neighbors", NeighborMatrix}, {"fatal:neighbors", NeighborsDisagree}};
}

}  // namespace tutti::test
