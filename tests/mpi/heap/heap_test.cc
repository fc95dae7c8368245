// Runs a program that checks its allocator under `tutti exec --shared-heap`.

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/launch.h"

namespace tutti::test {
namespace {

using Words = std::vector<std::string>;

testing::AssertionResult Printed(const Outcome& outcome, const Words& lines) {
  bool passed = outcome.status == 0 && !outcome.timed_out;
  for (const std::string& line : lines) passed &= outcome.out.find(line) != std::string::npos;
  return passed ? testing::AssertionSuccess() : testing::AssertionFailure() << outcome;
}

class SharedMalloc : public testing::TestWithParam<Launcher> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(Program())) GTEST_SKIP() << "this host is not installed";
  }

  static std::string Program() {
    return GetParam() == Launcher::kMpich ? "tests/mpi/heap/program_mpich"
                                          : "tests/mpi/heap/program_openmpi";
  }

  static Outcome RunOn(int ranks, const Words& words) {
    return RunCommand(Under(GetParam(), ranks, {.words = words}));
  }
};

TEST_P(SharedMalloc, KeepsThePromisesOfMallocAndFork) {
  EXPECT_TRUE(Printed(
      RunOn(2, {kTutti, "exec", "--shared-heap", Program(), "calls", "fork", "collectives"}),
      {"rank 0 is shared", "rank 1 is shared", "passed"}));
}

TEST_P(SharedMalloc, MixesWithPrivateRanks) {
  const Outcome outcome =
      RunOn(1, {"env", "TUTTI_SHARED_HEAP=on", kTutti, "exec", Program(), "collectives", ":", "-n",
                "1", kTutti, "exec", Program(), "collectives"});
  EXPECT_TRUE(Printed(outcome, {"rank 0 is shared", "rank 1 is private", "passed"}));
}

TEST_P(SharedMalloc, ChainsToAnotherAllocator) {
  const Outcome outcome =
      RunOn(2, {"env", "LD_PRELOAD=tests/mpi/heap/libother_allocator.so", kTutti, "exec",
                "--shared-heap", Program(), "other-allocator", "fork"});
  EXPECT_TRUE(Printed(outcome, {"passed"}));
}

TEST_P(SharedMalloc, ReportsADoubleFree) {
  const Outcome outcome = RunOn(2, {kTutti, "exec", "--shared-heap", Program(), "double-free"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_NE(outcome.err.find("that block was freed before"), std::string::npos) << outcome;
}

INSTANTIATE_TEST_SUITE_P(Hosts, SharedMalloc, testing::Values(Launcher::kOpenMpi, Launcher::kMpich),
                         [](const auto& host) {
                           return host.param == Launcher::kMpich ? "mpich" : "openmpi";
                         });

TEST(Exec, LeavesMallocAloneUnlessAsked) {
  const Outcome plain = RunCommand({.words = {kTutti, "exec", "cat", "/proc/self/maps"}});
  EXPECT_TRUE(Printed(plain, {"libtutti_preload.so"}));
  EXPECT_EQ(plain.out.find("libtutti_heap.so"), std::string::npos);
  EXPECT_TRUE(
      Printed(RunCommand({.words = {kTutti, "exec", "--shared-heap", "cat", "/proc/self/maps"}}),
              {"libtutti_heap.so"}));
}

}  // namespace
}  // namespace tutti::test
