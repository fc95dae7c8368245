// The model's program checks each result. These tests check that its times obey the modelled
// machine.

#include <sched.h>

#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/launch.h"

namespace tutti::test {
namespace {

class Model : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("bench/model/program_openmpi") ||
        !IsInstalled(Launcher::kOpenMpi)) {
      GTEST_SKIP() << "Open MPI is not installed";
    }
  }

  static Outcome Run(std::vector<std::string> words) {
    words.insert(words.begin(), {"bench/model/model", "--cpu", std::to_string(sched_getcpu())});
    return RunCommand({.words = words, .limit = std::chrono::seconds(240)});
  }

  // Both libraries' times in both forms.
  static void ExpectCases(const Outcome& outcome, int cases, double least_us) {
    ASSERT_EQ(outcome.status, 0) << outcome;
    std::istringstream lines(outcome.out);
    for (std::string line, name; std::getline(lines, line);) {
      std::istringstream cells(line);
      int bytes = 0;
      double times[4];
      if (!(cells >> name >> bytes >> times[0] >> times[1] >> times[2] >> times[3])) continue;
      --cases;
      for (const double micros : times) EXPECT_GE(micros, least_us) << line;
    }
    EXPECT_EQ(cases, 0) << outcome;
  }
};

TEST_F(Model, ChargesTheWayBetweenPackages) {
  ExpectCases(Run({"--cores", "4", "--cache", "2", "--sizes", "512"}), 7, 0.17);
}

TEST_F(Model, RunsTheWideCases) {
  ExpectCases(Run({"--cores", "8", "--cache", "2", "--wide", "--sizes", "16"}), 11, 0);
}

TEST_F(Model, ChargesTheFabric) {
  if (RunCommand({.words = {"unshare", "--map-root-user", "--net", "true"}}).status != 0) {
    GTEST_SKIP() << "network namespaces are not allowed here";
  }
  // 1.5 us, and 20 GB/s.
  ExpectCases(Run({"--hosts", "3", "--cores", "2", "--only", "bcast", "--sizes", "200000"}), 1,
              11.5);
}

TEST_F(Model, NamesTheCasesThatItHas) {
  const Outcome outcome = Run({"--cores", "2", "--only", "allreduse"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_NE(outcome.err.find("allreduce reduce"), std::string::npos) << outcome;
}

}  // namespace
}  // namespace tutti::test
