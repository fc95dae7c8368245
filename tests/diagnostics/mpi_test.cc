// The diagnostics in an unmodified MPI program, on each native MPI that is installed.
#include <filesystem>

#include "tests/diagnostics/inspect.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

class UnderMpi : public testing::TestWithParam<Launcher> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program_)) GTEST_SKIP() << "this host is not installed";
  }

  const std::string program_ = GetParam() == Launcher::kMpich
                                   ? "tests/diagnostics/mpi_rank_mpich"
                                   : "tests/diagnostics/mpi_rank_openmpi";
};

TEST_P(UnderMpi, AHangExplainsItself) {
  constexpr char kWaitingCall[] = " on MPI_COMM_WORLD (sum, 1 int32, in place)";
  RunningJob job(Under(GetParam(), 2, {{kTutti, "exec", program_}, {"TUTTI_WATCHDOG=1"}}));
  ASSERT_TRUE(job.AwaitOutput(") has not called it; its last call was MPI_Ibcast #"))
      << job.so_far();
  EXPECT_EQ(Count(job.so_far().err, "tutti: MPI_Iallreduce #"), 1);
  EXPECT_TRUE(Printed(StatusOf(job.pid()), 0, kWaitingCall));
  const Outcome gdb = RunGdb({"-p", std::to_string(job.PidOf(0))});
  EXPECT_TRUE(!GdbWorks(gdb) || Printed(gdb, 0, kWaitingCall)) << gdb;
}

TEST_P(UnderMpi, TheCheckTellsBlockingFromNonblocking) {
  const Outcome outcome =
      RunCommand(Under(GetParam(), 2, {{kTutti, "exec", "--check", program_, "blocking"}}));
  EXPECT_NE(outcome.status, 0);
  EXPECT_NE(Count(outcome.err, "call: rank 0 passed MPI_Iallreduce, rank 1 passed MPI_Allreduce"),
            0)
      << outcome;
}

INSTANTIATE_TEST_SUITE_P(Hosts, UnderMpi, testing::Values(Launcher::kOpenMpi, Launcher::kMpich));

}  // namespace
}  // namespace tutti::test
