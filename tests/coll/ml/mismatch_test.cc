// Ranks that pass different counts, roots or operations get an error, and never hang.
#include <deque>
#include <vector>

#include "base/error.h"
#include "diagnostics/check/mismatch_finder.h"
#include "gtest/gtest.h"
#include "tests/transport/sim/simulated_job.h"

namespace tutti::core {
namespace {

using enum Collective;

struct Arguments {
  Collective collective;
  size_t count;
  int root = 0;
  Operator kind = Operator::kSum;
};

// All ranks but `odd` make the usual call, and then all meet in a barrier.
void ExpectErrorEverywhere(const std::vector<Place>& places, const Arguments& usual, int odd,
                           const Arguments& its_own, uint64_t seed) {
  SCOPED_TRACE(testing::Message() << NameOf(usual.collective) << " of " << usual.count
                                  << " words, and on rank " << odd << " "
                                  << NameOf(its_own.collective) << " of " << its_own.count
                                  << ", seed " << seed);
  std::deque<std::vector<int>> buffers;
  SimulatedJob job(places, DefaultSettings(), seed, /*boards=*/seed % 4 != 0);
  const Datatype& type = Datatype::Of(Element::kInt32);
  std::vector<Request*> requests;
  for (int rank = 0; rank < job.size(); ++rank) {
    const auto& [collective, count, root, kind] = rank == odd ? its_own : usual;
    const size_t words = count * (collective >= kReduceScatterBlock ? job.size() : 1);
    Call call = {.collective = collective, .root = root, .name = "odd"};
    if (collective != kBcast && (collective != kScatter || rank == root))
      call.send = {buffers.emplace_back(words).data(), count, &type};
    if (collective != kGather || rank == root)
      call.receive = {buffers.emplace_back(words).data(), count, &type};
    if (Reduces(collective)) call.operation = &Operation::Of(kind);
    const EngineGuard guard(job.engine(rank).scheduler());
    job.engine(rank).Keep(std::make_shared<MismatchFinder>(job.engine(rank)));
    requests.push_back(job.engine(rank).world().Start(call).value());
    requests.push_back(job.engine(rank).world().Start({.name = "barrier"}).value());
  }
  ASSERT_EQ(job.Run(requests), absl::OkStatus());
  // A rank that only gives may be through before the mismatch shows, and so may its barrier.
  const bool any_failed =
      std::ranges::any_of(requests, [](Request* request) { return !request->status().ok(); });
  const bool gets_from_odd_one = usual.collective == kAllreduce || usual.collective >= kAllgather;
  for (size_t i = 0; gets_from_odd_one && its_own.count != 0 && i < requests.size(); i += 2)
    EXPECT_FALSE(requests[i]->status().ok()) << "rank " << i / 2;
  EXPECT_TRUE(any_failed);
  for (Request* request : requests) request->Retire();
}

TEST(Mismatch, OfCountsIsAnErrorWhateverAlgorithmsTheyChoose) {
  uint64_t seed = 0;
  for (const ClusterShape& shape :
       {ClusterShape{.cores = 2}, {.cores = 3}, {.hosts = 3}, {.hosts = 2, .cores = 2}}) {
    for (const Collective collective : {kBcast, kReduce, kAllreduce, kScan, kReduceScatterBlock,
                                        kGather, kScatter, kAllgather, kAlltoall}) {
      for (const auto& [usual, other] :
           {std::pair<size_t, size_t>{2, 3}, {3, 0}, {1, 5000}, {70000, 8}, {33000, 70000}}) {
        for (const int odd : {0, 1})
          ExpectErrorEverywhere(Cluster(shape), {collective, usual}, odd, {collective, other},
                                ++seed);
      }
    }
  }
}

TEST(Mismatch, OfCollectivesOperationsAndRootsIsAnError) {
  for (const ClusterShape& shape : {ClusterShape{.cores = 4}, {.hosts = 2, .cores = 2}}) {
    for (uint64_t seed = 0; seed < 4; ++seed) {
      ExpectErrorEverywhere(Cluster(shape), {kAllreduce, 2}, 1, {kAllreduce, 2, 0, Operator::kMax},
                            seed);
      ExpectErrorEverywhere(Cluster(shape), {kAllreduce, 2}, 3, {kScan, 2}, seed);
      ExpectErrorEverywhere(Cluster(shape), {kBcast, 2}, 1, {kBcast, 2, 2}, seed);
    }
  }
}

}  // namespace
}  // namespace tutti::core
