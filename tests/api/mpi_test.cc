// The C API and sessions from an MPI_Comm, under each MPI.
#include <filesystem>
#include <string>

#include "gtest/gtest.h"
#include "tests/support/launch.h"

namespace tutti::test {
namespace {

class UnderMpi : public testing::TestWithParam<Launcher> {
 protected:
  void SetUp() override {
    if (!IsInstalled(GetParam()) || !std::filesystem::exists(library_)) GTEST_SKIP();
  }

  static void ExpectOutput(const Command& command, const std::string& output) {
    const Outcome outcome = RunCommand(Under(GetParam(), 3, command));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, output) << outcome;
  }

  const std::string family_ =
      GetParam() == Launcher::kOpenMpi || GetParam() == Launcher::kOpenMpi5 ? "openmpi" : "mpich";
  const std::string library_ = "examples/mpi/library_" + family_;
};

TEST_P(UnderMpi, TheCExampleRuns) {
  if (GetParam() == Launcher::kOpenMpi5) GTEST_SKIP() << "it has another PMIx";
  ExpectOutput({.words = {"examples/allreduce_c"}}, "1 + ... + 3 = 6\n");
}

TEST_P(UnderMpi, ALibraryHasSessionsOnTwoOfItsCallersCommunicators) {
  // The samples are the squares of the ranks.
  ExpectOutput({.words = {library_}}, "mean 1.66667, of the even ranks 2\n");
}

TEST_P(UnderMpi, ASessionHasTheRanksOfItsCommunicator) {
  for (const char* hosts : {"TUTTI_NODE_MAP=", "TUTTI_NODE_MAP=0,1,1"}) {
    ExpectOutput({.words = {"tests/api/mpi_session_" + family_}, .environment = {hosts}},
                 "the session's rank 0 is rank 2\n");
  }
}

TEST_P(UnderMpi, ASessionMayOutliveItsMpi) {
  ExpectOutput({.words = {"tests/api/mpi_session_" + family_, "outlive"}},
               "the session's rank 0 is rank 2\n");
}

INSTANTIATE_TEST_SUITE_P(Each, UnderMpi,
                         testing::Values(Launcher::kOpenMpi, Launcher::kMpich, Launcher::kOpenMpi5,
                                         Launcher::kMpich5));

}  // namespace
}  // namespace tutti::test
