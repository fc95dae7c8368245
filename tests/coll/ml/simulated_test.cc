// The generated cases on simulated jobs. EFFORT multiplies their number.
#include <cstdlib>
#include <string>
#include <tuple>

#include "gtest/gtest.h"
#include "tests/coll/ml/matrix.h"
#include "tests/coll/ml/program.h"
#include "tests/coll/ml/simulation.h"

namespace tutti::test {
namespace {

int Effort() {
  const char* text = std::getenv("EFFORT");
  return text != nullptr ? std::stoi(text) : 1;
}

using JobShape = std::tuple<int, Placement>;

class Simulated : public testing::TestWithParam<JobShape> {
 protected:
  static int ranks() { return std::get<int>(GetParam()); }
  static Placement placement() { return std::get<Placement>(GetParam()); }

  static core::Settings SettingsFor(uint64_t seed) {
    core::Settings settings = core::DefaultSettings();
    settings.rdma = seed % 2 == 0 ? core::Toggle::kOn : core::Toggle::kOff;
    settings.reproducible = seed % 5 == 4;
    return settings;
  }
};

TEST_P(Simulated, EveryAlgorithmHierarchyAndRoot) {
  Simulation job(ranks(), placement(), ranks());
  EXPECT_GT(SweepShapes(job, {.draws = Effort()}), 0U);
  EXPECT_EQ(job.faults(), 0U);
}

TEST_P(Simulated, RandomPrograms) {
  for (int seed = 0; seed < 10 * Effort(); ++seed) {
    Simulation job(ranks(), placement(), seed, SettingsFor(seed));
    RunRandomProgram(job, Mix(seed, ranks()) % 100000, 48, 400);
    ASSERT_EQ(job.faults(), 0U);
  }
}

std::string NameOf(const testing::TestParamInfo<JobShape>& shape) {
  const auto [ranks, placement] = shape.param;
  return std::to_string(ranks) + kPlacementNames[static_cast<size_t>(placement)];
}

using enum Placement;

INSTANTIATE_TEST_SUITE_P(Few, Simulated,
                         testing::Values(JobShape{1, kOneCache}, JobShape{2, kOneCache},
                                         JobShape{2, kOneEach}, JobShape{3, kNested},
                                         JobShape{4, kInterleaved}, JobShape{5, kScattered}),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(More, Simulated,
                         testing::Values(JobShape{3, kOneEach}, JobShape{4, kOneCache},
                                         JobShape{6, kOneEach}, JobShape{7, kOneCache},
                                         JobShape{7, kInterleaved}, JobShape{8, kNested},
                                         JobShape{9, kNested}, JobShape{11, kScattered}),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(DISABLED_All, Simulated,
                         testing::Combine(testing::Values(2, 3, 4, 5, 6, 7, 8, 9, 13, 19),
                                          testing::Values(kOneCache, kOneEach, kNested,
                                                          kInterleaved, kScattered)),
                         NameOf);

}  // namespace
}  // namespace tutti::test
