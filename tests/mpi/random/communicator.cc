#include "tests/mpi/random/communicator.h"

#include <algorithm>

#include "tests/mpi/random/report.h"

namespace tutti::test {
namespace {

// Point-to-point calls use higher ones.
constexpr int kConstructorTag = 0;

Communicator Dup(const Communicator& parent, Random& random) {
  Communicator child = parent;
  MPI_Comm_dup(parent.handle, &child.handle);
  child.key = random.Key();
  return child;
}

// Keeps the order of ranks, reverses it or shuffles it.
int DrawOrder(const Communicator& parent, Random& random) {
  const int shuffled = random.Permutation(parent.size)[parent.rank];
  return random.Among({0, 0, -parent.rank, shuffled});
}

Communicator Split(const Communicator& parent, Random& random) {
  const int colors = random.Between(1, 3);
  const int any = Random(Hash(random.Key(), parent.rank)).Below(colors);
  int color = random.Among({any, parent.rank % colors, parent.rank * colors / parent.size});
  if (random.Below(size_t{3} * parent.size) == parent.rank) color = MPI_UNDEFINED;
  MPI_Comm handle;
  MPI_Comm_split(parent.handle, color, DrawOrder(parent, random), &handle);
  return Describe(handle, "", Hash(random.Key(), color));
}

Communicator SplitType(const Communicator& parent, Random& random) {
  MPI_Comm handle;
  MPI_Comm_split_type(parent.handle, MPI_COMM_TYPE_SHARED, DrawOrder(parent, random), MPI_INFO_NULL,
                      &handle);
  return Describe(handle, "", random.Key());
}

template <bool kMembersOnly>
Communicator Create(const Communicator& parent, Random& random) {
  Ints members = random.Permutation(parent.size);
  members.resize(random.Between((parent.size + 1) / 2, parent.size));
  if (random.OneIn(2)) std::sort(members.begin(), members.end());
  MPI_Group all, some;
  MPI_Comm_group(parent.handle, &all);
  MPI_Group_incl(all, static_cast<int>(members.size()), members.data(), &some);
  MPI_Comm handle = MPI_COMM_NULL;
  if (!kMembersOnly) {
    MPI_Comm_create(parent.handle, some, &handle);
  } else if (std::count(members.begin(), members.end(), parent.rank) != 0) {
    MPI_Comm_create_group(parent.handle, some, kConstructorTag, &handle);
  }
  MPI_Group_free(&some);
  MPI_Group_free(&all);
  return Describe(handle, "", random.Key());
}

Communicator Merge(const Communicator& parent, Random& random) {
  if (parent.size == 1) return Dup(parent, random);
  const Ints order = random.Permutation(parent.size);
  const int cut = random.Between(1, parent.size - 1);
  const int place = std::find(order.begin(), order.end(), parent.rank) - order.begin();
  MPI_Comm side, both, handle;
  MPI_Comm_split(parent.handle, place < cut, place, &side);
  MPI_Intercomm_create(side, 0, parent.handle, order[place < cut ? cut : 0], kConstructorTag,
                       &both);
  MPI_Intercomm_merge(both, place < cut, &handle);
  MPI_Comm_free(&both);
  MPI_Comm_free(&side);
  return Describe(handle, "", random.Key());
}

// What a rank sends to one side arrives from the other.
Communicator DescribeGrid(MPI_Comm handle, int dimensions, uint64_t key) {
  Communicator grid = Describe(handle, "", key);
  if (handle == MPI_COMM_NULL) return grid;
  grid.dimensions = dimensions;
  auto& [sources, destinations] = grid.neighbors.emplace();
  for (int axis = 0; axis < dimensions; ++axis) {
    int peers[2];
    MPI_Cart_shift(handle, axis, 1, &peers[0], &peers[1]);
    for (const int side : {0, 1}) {
      sources.push_back({peers[side], Hash(peers[side], axis, 1 - side)});
      destinations.push_back({peers[side], Hash(grid.rank, axis, side)});
    }
  }
  return grid;
}

Communicator Cart(const Communicator& parent, Random& random) {
  Ints lengths(random.Between(1, 3)), periodic;
  const int dimensions = static_cast<int>(lengths.size());
  MPI_Dims_create(parent.size - (parent.size > 2 && random.OneIn(4)), dimensions, lengths.data());
  random.Shuffle(lengths);
  for (int axis = 0; axis < dimensions; ++axis) periodic.push_back(random.Below(2));
  MPI_Comm handle;
  MPI_Cart_create(parent.handle, dimensions, lengths.data(), periodic.data(), 0, &handle);
  return DescribeGrid(handle, dimensions, random.Key());
}

Communicator CartSub(const Communicator& parent, Random& random) {
  Communicator grid = parent.dimensions > 0 ? parent : Cart(parent, random);
  if (grid.handle == MPI_COMM_NULL) return grid;
  Ints kept(grid.dimensions);
  for (int& keep : kept) keep = random.Below(2);
  kept[random.Below(kept.size())] = 1;
  MPI_Comm handle;
  MPI_Cart_sub(grid.handle, kept.data(), &handle);
  if (parent.dimensions == 0) MPI_Comm_free(&grid.handle);
  return DescribeGrid(handle, std::reduce(kept.begin(), kept.end()), random.Key());
}

// From and to. Some are loops, some are repeated, and some ranks have none.
using Arcs = std::vector<std::pair<int, int>>;

Arcs DrawArcs(int ranks, Random& random) {
  Arcs arcs(random.Below(size_t{4} * ranks));
  for (auto& arc : arcs) arc = {random.Below(ranks), random.Below(ranks)};
  return arcs;
}

Ints PeersOf(int rank, const Arcs& arcs, bool incoming) {
  Ints peers;
  for (const auto& [from, to] : arcs) {
    if ((incoming ? to : from) == rank) peers.push_back(incoming ? from : to);
  }
  return peers;
}

// Repeated edges match in the order given.
Communicator DescribeGraph(MPI_Comm handle, const Ints& sources, const Ints& destinations,
                           uint64_t key) {
  Communicator graph = Describe(handle, "", key);
  Neighbors& neighbors = graph.neighbors.emplace();
  for (auto peer = sources.begin(); peer != sources.end(); ++peer) {
    const int repeat = std::count(sources.begin(), peer, *peer);
    neighbors.sources.push_back({*peer, Hash(*peer, graph.rank, repeat)});
  }
  for (auto peer = destinations.begin(); peer != destinations.end(); ++peer) {
    const int repeat = std::count(destinations.begin(), peer, *peer);
    neighbors.destinations.push_back({*peer, Hash(graph.rank, *peer, repeat)});
  }
  return graph;
}

// MPIs refuse a null array even if it is empty.
int* Data(Ints& list) {
  list.reserve(1);
  return list.data();
}

Communicator Graph(const Communicator& parent, Random& random) {
  Arcs arcs;
  for (const auto& [from, to] : DrawArcs(parent.size, random)) {
    if (from < to) arcs.insert(arcs.end(), {{from, to}, {to, from}});
  }
  Ints ends, edges;
  for (int rank = 0; rank < parent.size; ++rank) {
    for (const int peer : PeersOf(rank, arcs, false)) edges.push_back(peer);
    ends.push_back(static_cast<int>(edges.size()));
  }
  MPI_Comm handle;
  MPI_Graph_create(parent.handle, parent.size, ends.data(), Data(edges), 0, &handle);
  const Ints peers = PeersOf(parent.rank, arcs, false);
  return DescribeGraph(handle, peers, peers, random.Key());
}

template <bool kAdjacent>
Communicator DistGraph(const Communicator& parent, Random& random) {
  const Arcs arcs = DrawArcs(parent.size, random);
  Ints sources = PeersOf(parent.rank, arcs, true), destinations = PeersOf(parent.rank, arcs, false);
  const int in = static_cast<int>(sources.size()), out = static_cast<int>(destinations.size());
  Ints weights(arcs.size() + 1, 1);
  MPI_Comm handle;
  if (kAdjacent) {
    MPI_Dist_graph_create_adjacent(parent.handle, in, Data(sources), weights.data(), out,
                                   Data(destinations), weights.data(), MPI_INFO_NULL, 0, &handle);
  } else {
    MPI_Dist_graph_create(parent.handle, 1, &parent.rank, &out, Data(destinations), weights.data(),
                          MPI_INFO_NULL, 0, &handle);
    // This constructor chooses the order.
    MPI_Dist_graph_neighbors(handle, in, Data(sources), weights.data(), out, Data(destinations),
                             weights.data());
  }
  return DescribeGraph(handle, sources, destinations, random.Key());
}

std::string ChildName(const std::string& constructor) {
  return "the " + constructor + " of step " + std::to_string(CurrentStep());
}

}  // namespace

Communicator Describe(MPI_Comm handle, std::string name, uint64_t key) {
  Communicator comm = {.handle = handle, .name = std::move(name), .key = key};
  if (handle == MPI_COMM_NULL) return comm;
  MPI_Comm_rank(handle, &comm.rank);
  MPI_Comm_size(handle, &comm.size);
  return comm;
}

Communicator Derive(const Communicator& parent, uint64_t key) {
  static constexpr std::pair<const char*, Communicator (*)(const Communicator&, Random&)> kAll[] = {
      {"dup", Dup},
      {"split", Split},
      {"split", Split},
      {"split_type", SplitType},
      {"create", Create<false>},
      {"create_group", Create<true>},
      {"merge", Merge},
      {"cart", Cart},
      {"cart_sub", CartSub},
      {"graph", Graph},
      {"dist_graph", DistGraph<false>},
      {"dist_graph_adjacent", DistGraph<true>},
  };
  Random random(key);
  const auto& [name, construct] = kAll[random.Below(std::size(kAll))];
  Doing(std::string(name) + " of " + parent.name);
  Communicator child = construct(parent, random);
  child.name = ChildName(name);
  return child;
}

MPI_Request StartDuplicate(const Communicator& parent, uint64_t key, Communicator& child) {
  Doing("idup of " + parent.name);
  child = parent;
  child.name = ChildName("idup");
  child.key = key;
  MPI_Request request;
  MPI_Comm_idup(parent.handle, &child.handle, &request);
  return request;
}

}  // namespace tutti::test
