#include "tests/coll/ml/simulation.h"

#include <map>

namespace tutti::test {
namespace {

// Caches are numbered through the job, four to a host and two to a package.
int CacheOf(int rank, int ranks, Placement placement) {
  switch (placement) {
    case Placement::kOneCache:
      return 0;
    case Placement::kOneEach:
      return 4 * rank;
    case Placement::kNested:
      return rank / 2 * 2;
    case Placement::kInterleaved:
      return 4 * (rank % 3);
    default:
      return static_cast<int>(Mix(rank, ranks) % 12);
  }
}

std::vector<core::Place> PlacesOf(int ranks, Placement placement) {
  std::vector<core::Place> places;
  std::map<int, int> hosts;  // They count from 0 in order of lowest rank.
  for (int rank = 0; rank < ranks; ++rank) {
    const int cache = CacheOf(rank, ranks, placement);
    const int host = hosts.emplace(cache / 4, hosts.size()).first->second;
    places.push_back({host, cache % 4 / 2, cache % 4 / 2, cache % 4});
  }
  return places;
}

}  // namespace

Simulation::Simulation(int ranks, Placement placement, uint64_t seed,
                       const core::Settings& settings)
    : job_(PlacesOf(ranks, placement), settings, seed, /*boards=*/seed % 4 != 3) {
  for (int rank = 0; rank < ranks; ++rank) engines_.push_back(&job_.engine(rank));
}

absl::Status Simulation::Await(core::Engine& /*engine*/, core::Request& request) {
  return request.pending() ? job_.Run({{&request}}) : absl::OkStatus();
}

}  // namespace tutti::test
