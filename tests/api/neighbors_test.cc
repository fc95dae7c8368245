// Communicators with neighbours, and the calls on them.
#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

constexpr int kUnwritten = -1;

// Where a block of `out` comes from.
struct Origin {
  int rank;
  int block;
};

Ints ListOf(std::span<const int> list) { return {list.begin(), list.end()}; }

void Append(Ints& list, const Ints& more) { list.insert(list.end(), more.begin(), more.end()); }

// A plan runs twice, since its first run differs.
void CarryOut(Communicator& communicator, Form form, Ints& out, Call&& call) {
  if (form == Form::kBlocking) {
    communicator.Run(std::move(call));
  } else if (form == Form::kNonblocking) {
    communicator.Start(std::move(call)).Wait();
  } else {
    Request plan = communicator.Plan(std::move(call));
    for (int run = 0; run < 2; ++run) {
      std::ranges::fill(out, kUnwritten);
      plan.Start();
      plan.Wait();
    }
  }
}

void CheckCall(Communicator& communicator, const std::vector<Origin>& origins, Form form,
               bool gathers, bool varies, size_t unit) {
  const auto block_of = [&](Origin origin) {
    const int block = gathers ? 0 : origin.block;
    if (origin.rank == kNobody) return Ints(unit, kUnwritten);
    return Iota(varies ? (origin.rank + block) % 3 * unit : unit, (origin.rank * 32 + block) << 16);
  };
  Ints in;
  Ints expected;
  std::vector<size_t> in_counts;
  std::vector<size_t> out_counts;
  for (int block = 0; block < (gathers ? 1 : std::ssize(communicator.destinations())); ++block) {
    Append(in, block_of({communicator.rank(), block}));
    in_counts.push_back(block_of({communicator.rank(), block}).size());
  }
  for (const Origin origin : origins) {
    Append(expected, block_of(origin));
    out_counts.push_back(block_of(origin).size());
  }
  Ints out(expected.size(), kUnwritten);
  const auto carry_out = [&](Call&& call) { CarryOut(communicator, form, out, std::move(call)); };
  if (gathers && !varies) carry_out(NeighborAllgather(in, out));
  if (gathers && varies) carry_out(NeighborAllgatherv(in, out, {out_counts}));
  if (!gathers && !varies) carry_out(NeighborAlltoall(in, out));
  if (!gathers && varies) carry_out(NeighborAlltoallv(in, {in_counts}, out, {out_counts}));
  EXPECT_TRUE(out == expected) << "form " << static_cast<int>(form) << ", gathers " << gathers
                               << ", varies " << varies << ", unit " << unit;
}

void CheckAllCalls(Communicator& communicator, const std::vector<Origin>& origins) {
  for (const Form form : {Form::kBlocking, Form::kNonblocking, Form::kPersistent}) {
    for (int kind = 0; kind < 8; ++kind) {
      CheckCall(communicator, origins, form, kind & 1, kind & 2, kind & 4 ? 3000 : 2);
    }
  }
}

using Neighbors = RankTest;

TEST_F(Neighbors, OnGridsWithEachKindOfEdge) {
  for (int periods = 0; periods < 4; ++periods) {
    // The second axis has one rank, and so has the first in a job of one.
    const std::array<bool, 2> periodic = {(periods & 1) != 0, (periods & 2) != 0};
    Communicator grid = world_.OnGrid({{0, periodic[0]}, {1, periodic[1]}}).Duplicate();
    const int up = periodic[0] || rank_ > 0 ? previous_ : kNobody;
    const int down = periodic[0] || rank_ < last_ ? next_ : kNobody;
    const int side = periodic[1] ? rank_ : kNobody;
    EXPECT_EQ(ListOf(grid.shape()), Ints({size_, 1}));
    EXPECT_EQ(ListOf(grid.coordinates()), Ints({rank_, 0}));
    EXPECT_EQ(ListOf(grid.sources()), Ints({up, down, side, side}));
    EXPECT_EQ(ListOf(grid.destinations()), Ints({up, down, side, side}));
    CheckAllCalls(grid, {{up, 1}, {down, 0}, {side, 3}, {side, 2}});
  }
}

TEST_F(Neighbors, OnRandomGraphs) {
  std::mt19937 random(size_);
  for (const int max_degree : {0, 1, 6, 6}) {
    Ints destinations;
    std::vector<Origin> origins;
    for (int from = 0; from < size_; ++from) {
      for (int block = 0, degree = random() % (max_degree + 1); block < degree; ++block) {
        const int drawn = random() % (size_ + 1);
        if (from == rank_) destinations.push_back(drawn == size_ ? kNobody : drawn);
        if (drawn == rank_) origins.push_back({from, block});
        if (drawn == size_ && from == previous_) origins.push_back({kNobody, 0});
      }
    }
    std::ranges::stable_sort(origins, {}, &Origin::block);  // Mixes the ranks.
    Ints sources;
    for (const Origin origin : origins) sources.push_back(origin.rank);
    Communicator graph = world_.OnGrid({{}}).WithNeighbors(sources, destinations);
    EXPECT_EQ(ListOf(graph.sources()), sources);
    EXPECT_TRUE(graph.shape().empty() && graph.coordinates().empty());
    CheckAllCalls(graph, origins);
  }
}

TEST_F(Neighbors, ACallWaitsForNoOtherRank) {
  if (size_ < 3) GTEST_SKIP();
  const Ints partner = rank_ < 2 ? Ints{1 - rank_} : Ints();
  Communicator pair = world_.WithNeighbors(partner, partner);
  if (rank_ >= 2) ASSERT_TRUE(AwaitSignal("exchanged", 0));
  Ints got(partner.size());
  pair.Run(NeighborAllgather(rank_, got));
  Signal("exchanged");
  EXPECT_EQ(got, partner);
}

TEST_F(Neighbors, MessagesToAndFromNobodyComplete) {
  Communicator line = world_.OnGrid({{}});
  int got = kUnwritten;
  Request receive = line.Start(Receive(got, line.sources()[0]));
  line.Run(Send(rank_, line.destinations()[1]));
  EXPECT_EQ(receive.Wait().bytes, rank_ > 0 ? sizeof got : 0);
  EXPECT_EQ(got, rank_ > 0 ? rank_ - 1 : kUnwritten);
}

TEST_F(Neighbors, BadArgumentsAreRefused) {
  EXPECT_REFUSED(world_.WithNeighbors({size_}, {}), "sources has " + std::to_string(size_));
  EXPECT_REFUSED(world_.WithNeighbors({}, {kAnySource}), "destinations has -1");
  EXPECT_REFUSED(world_.OnGrid({{-1}}), "size -1 is negative");
  EXPECT_REFUSED(world_.OnGrid({{size_ + 1}, {}}), "cannot multiply to");
  if (size_ > 1) EXPECT_REFUSED(world_.OnGrid({{1}}), "cannot multiply to");

  Communicator grid = world_.OnGrid({{}, {1, true}});
  const Ints four(4);
  Ints out(8);
  const std::vector<size_t> three(3, 1);
  EXPECT_REFUSED(world_.Run(NeighborAlltoall(four, out)), "has no neighbours");
  EXPECT_REFUSED(grid.Split(0).Run(NeighborAlltoall(four, out)), "has no neighbours");
  EXPECT_REFUSED(grid.Run(NeighborAlltoall(kInPlace, out)), "in cannot be kInPlace");
  EXPECT_REFUSED(grid.Run(NeighborAlltoall(out, out)), "overlap");
  EXPECT_REFUSED(grid.Run(NeighborAlltoall(rank_, out)), "for each of the 4 neighbours");
  EXPECT_REFUSED(grid.Run(NeighborAllgatherv(four, out, {three})), "out has 3 counts");
  EXPECT_REFUSED(grid.Run(NeighborAlltoall(four, out)), "sends itself 4 bytes");
}

TEST_F(Neighbors, RanksThatDisagreeAllHearOfIt) {
  const Ints sources = rank_ == last_ ? Ints{previous_, previous_} : Ints{previous_};
  const std::string sender = std::to_string(std::max(last_ - 1, 0));
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring, "rank " + sender + " must have rank " + std::to_string(last_),
      Thrown([&] { world_.WithNeighbors(sources, {next_}); }, Error::Kind::kMismatch));
  if (size_ == 1) return;
  EXPECT_EQ(Thrown([&] { world_.OnGrid({{0, rank_ == 0}}); }, Error::Kind::kMismatch),
            "OnGrid: all ranks must give the same axes");
}

}  // namespace
}  // namespace tutti::test
