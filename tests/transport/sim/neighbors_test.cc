// The neighbourhood collectives on simulated hosts.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "tests/transport/sim/simulated_job.h"

namespace tutti::core {
namespace {

using Ranks = std::vector<int>;

// A persistent neighbor_alltoallv on each rank. Every word tells its run, its edge and its place.
class Exchange {
 public:
  struct Link {
    int from;
    int send_block;
    int to;
    int receive_block;
    size_t words;
  };

  Exchange(SimulatedJob& job, std::vector<Link> links)
      : job_(job), links_(std::move(links)), sent_(links_.size()), received_(links_.size()) {
    std::vector<std::vector<Datatype::Block>> out(job.size());
    std::vector<std::vector<Datatype::Block>> in(job.size());
    const auto put = [](std::vector<Datatype::Block>& blocks, size_t at,
                        const std::vector<uint64_t>& words) {
      blocks.resize(std::max(blocks.size(), at + 1));
      blocks[at] = {reinterpret_cast<ptrdiff_t>(words.data()), words.size(),
                    &Datatype::Of(Element::kUint64)};
    };
    for (size_t i = 0; i < links_.size(); ++i) {
      sent_[i].resize(links_[i].words);
      received_[i].resize(links_[i].words);
      put(out[links_[i].from], links_[i].send_block, sent_[i]);
      put(in[links_[i].to], links_[i].receive_block, received_[i]);
    }
    for (int rank = 0; rank < job.size(); ++rank) {
      const EngineGuard guard(job.engine(rank).scheduler());
      Communicator& world = job.engine(rank).world();
      plans_.push_back(world
                           .Plan({.collective = Collective::kNeighborAlltoallv,
                                  .send = {.blocks = out[rank]},
                                  .receive = {.blocks = in[rank]},
                                  .name = "halo",
                                  .neighbors = world.context().neighbors.get()})
                           .value());
    }
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    for (Request* plan : plans_) plan->Free();
  }

  void RunAndVerify() {
    for (std::vector<uint64_t>& words : sent_)
      std::ranges::generate(words, [&] { return ++last_word_; });
    for (int rank = 0; rank < job_.size(); ++rank) {
      const EngineGuard guard(job_.engine(rank).scheduler());
      plans_[rank]->Start();
    }
    EXPECT_EQ(job_.Finish(plans_), absl::OkStatus());
    EXPECT_TRUE(received_ == sent_);
  }

 private:
  SimulatedJob& job_;
  const std::vector<Link> links_;
  std::vector<std::vector<uint64_t>> sent_;
  std::vector<std::vector<uint64_t>> received_;
  std::vector<Request*> plans_;
  uint64_t last_word_ = 0;
};

TEST(Neighbors, RandomGraphsOnRandomHosts) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Place> places(2 + random() % 15);
    for (int hosts = 0; Place & place : places) {
      place.host = static_cast<int>(random() % std::min(hosts + 1, 4));
      hosts = std::max(hosts, place.host + 1);
    }
    SimulatedJob job(places, DefaultSettings(), seed);
    std::vector<Ranks> sources(job.size());
    std::vector<Ranks> destinations(job.size());
    std::vector<Exchange::Link> links(random() % (8 * places.size()));
    for (Exchange::Link& link : links) {
      const auto from = static_cast<int>(random() % job.size());
      const auto to = static_cast<int>(random() % job.size());
      link = {from, static_cast<int>(destinations[from].size()), to,
              static_cast<int>(sources[to].size()),
              random() % 4 == 0 ? random() % 3000 : random() % 9};
      destinations[from].push_back(to);
      sources[to].push_back(from);
    }
    for (int rank = 0; rank < job.size(); ++rank)
      job.engine(rank).world().context().neighbors =
          Neighborhood::OfGraph(rank, sources[rank], destinations[rank]);
    Exchange exchange(job, links);
    for (int run = 0; run < 3; ++run) exchange.RunAndVerify();
  }
}

TEST(Neighbors, ACallWaitsForNobodyElse) {
  SimulatedJob job(Cluster({.hosts = 2, .cores = 2}), DefaultSettings(), 1);
  std::array<int, 2> values = {7, 0};
  std::vector<Request*> requests;
  for (const int rank : {0, 3}) {
    const EngineGuard guard(job.engine(rank).scheduler());
    Communicator& world = job.engine(rank).world();
    world.context().neighbors =
        rank == 0 ? Neighborhood::OfGraph(0, {}, {3}) : Neighborhood::OfGraph(3, {0}, {});
    const Buffer own = {&values[rank / 3], 1, &Datatype::Of(Element::kInt32)};
    requests.push_back(*world.Start({.collective = Collective::kNeighborAllgather,
                                     .send = own,
                                     .receive = own,
                                     .name = "halo",
                                     .neighbors = world.context().neighbors.get()}));
  }
  EXPECT_EQ(job.Finish(requests), absl::OkStatus());
  EXPECT_EQ(values[1], 7);
}

TEST(Grid, IsBalancedAndHasEdges) {
  EXPECT_EQ(BalancedGrid(2, 3), (Ranks{2, 1, 1}));
  EXPECT_EQ(BalancedGrid(72, 3), (Ranks{6, 4, 3}));
  const std::vector<GridAxis> grid = {{2, true}, {3, false}};
  EXPECT_EQ(CoordinatesOf(grid, 5), (Ranks{1, 2}));
  EXPECT_EQ(NeighborsOnGrid(grid, 5), (Ranks{2, 2, 4, kNobody}));
}

}  // namespace
}  // namespace tutti::core
