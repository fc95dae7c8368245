// Floating-point sums whose bits show any change in the order of their terms.
#include <algorithm>
#include <cmath>
#include <vector>

#include "gtest/gtest.h"
#include "tests/coll/ml/simulation.h"

namespace tutti::test {
namespace {

using Floats = std::vector<float>;

Floats TermsOf(int rank, size_t count) {
  Floats terms(count);
  Dice dice(rank);
  for (float& term : terms) {
    term =
        std::ldexp(static_cast<float>(dice.Below(1 << 24)) - 8e6F, static_cast<int>(dice.Below(8)));
  }
  return terms;
}

// Each rank's buffer after a sum in place. Only a reduce's root, rank 0, may work in place.
std::vector<Floats> Sums(Simulation& job, core::Collective collective, size_t count) {
  job.Announce(NameOf(collective) + (" of " + std::to_string(count)) + " floats");
  std::vector<Floats> sums;
  std::vector<core::Request*> requests;
  for (core::Engine* engine : job.engines()) {
    const int rank = engine->world().rank();
    sums.push_back(TermsOf(rank, count * (ScattersSums(collective) ? job.ranks() : 1)));
    const bool in_place = GetsResult(collective, rank, 0);
    const core::Call call = {
        .collective = collective,
        .in_place = in_place,
        .send = {in_place ? nullptr : sums.back().data()},
        .receive = {sums.back().data(), count, &core::Datatype::Of(core::Element::kFloat)},
        .operation = &core::Operation::Of(core::Operator::kSum),
        .name = "test"};
    const core::EngineGuard guard(engine->scheduler());
    requests.push_back(&job.Accepted(*engine, engine->world().Start(call)));
  }
  for (int rank = 0; rank < job.ranks(); ++rank) job.Finish(*job.engines()[rank], *requests[rank]);
  EXPECT_EQ(job.faults(), 0U);
  return sums;
}

// What rank 0 gets, after checking that the others get the same.
Floats Allreduce(Simulation& job, size_t count) {
  const std::vector<Floats> sums = Sums(job, core::Collective::kAllreduce, count);
  EXPECT_EQ(std::ranges::count(sums, sums[0]), job.ranks());
  return sums[0];
}

std::vector<core::Rule> EveryTuning() {
  std::vector<core::Rule> rules;
  for (const core::Algorithm& algorithm : core::Algorithms()) {
    if (algorithm.collective != core::Collective::kAllreduce) continue;
    for (const core::Hierarchy hierarchy : {core::Hierarchy::kFlat, core::Hierarchy::kAll}) {
      for (const size_t fragment_bytes : {256, 1 << 20}) {
        rules.push_back({.collective = algorithm.collective,
                         .algorithm = &algorithm,
                         .hierarchy = hierarchy,
                         .fragment_bytes = fragment_bytes});
      }
    }
  }
  return rules;
}

TEST(Determinism, ArrivalOrderChangesNoBit) {
  for (const core::Rule& rule : EveryTuning()) {
    Floats first;
    for (uint64_t seed = 0; seed < 5; ++seed) {
      Simulation job(11, Placement::kScattered, seed);
      job.SetTuning({rule});
      const Floats sum = Allreduce(job, 500);
      if (seed == 0) first = sum;
      EXPECT_TRUE(sum == first) << rule.algorithm->name << ", seed " << seed;
    }
  }
}

// How many placements and tunings give other bits than the first.
int CountDepartures(int ranks, size_t count, bool reproducible) {
  core::Settings settings = core::DefaultSettings();
  settings.reproducible = reproducible;
  Floats first;
  int departures = 0;
  for (size_t placement = 0; placement < kPlacementNames.size(); ++placement) {
    Simulation job(ranks, static_cast<Placement>(placement), placement, settings);
    if (placement == 0) first = Allreduce(job, count);
    departures += Allreduce(job, count) != first ? 1 : 0;
    for (const core::Rule& rule : EveryTuning()) {
      job.SetTuning({rule});
      departures += Allreduce(job, count) != first ? 1 : 0;
    }
  }
  return departures;
}

TEST(Determinism, ReproducibleSumsIgnorePlacementAndTuning) {
  for (const int ranks : {3, 7, 12}) {
    for (const size_t count : {5, 3000}) EXPECT_EQ(CountDepartures(ranks, count, true), 0);
  }
  EXPECT_GT(CountDepartures(7, 3000, false), 0) << "these terms would not show a difference";
}

TEST(Determinism, ReproducibleSumsOfEveryKindIgnorePlacementAndSize) {
  using enum core::Collective;
  constexpr size_t kShared = 20;
  core::Settings settings = core::DefaultSettings();
  settings.reproducible = true;
  for (const core::Collective collective : {kReduce, kAllreduce, kScan, kReduceScatterBlock}) {
    for (const int ranks : {5, 11}) {
      Floats first;
      for (size_t placement = 0; placement < kPlacementNames.size(); ++placement) {
        Simulation job(ranks, static_cast<Placement>(placement), placement, settings);
        const size_t count = kShared << (3 * placement % 12);
        Floats sum = Sums(job, collective, count)[collective == kScan ? ranks - 1 : 0];
        sum.resize(kShared);
        if (placement == 0) first = sum;
        EXPECT_TRUE(sum == first) << NameOf(collective) << " of " << count << " on " << ranks;
      }
    }
  }
}

}  // namespace
}  // namespace tutti::test
