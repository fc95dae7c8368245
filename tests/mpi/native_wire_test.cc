// The native MPI as the network, with ranks that are away or gone.

#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

constexpr char kWireProgram[] = "tests/mpi/wire_program_openmpi";

TEST_P(DropIn, ARankThatIsAwayHoldsUpNoCollectiveOfOthers) {
  if (!IsOpenMpi()) GTEST_SKIP() << "nonblocking calls between hosts go to MPICH itself";
  const Outcome outcome =
      Run({kWireProgram, "sleeper", testing::TempDir() + "/woken-" + GetParam().name},
          {"TUTTI_NODE_MAP=0,1,2", "TUTTI_NETWORK=mpi", "OMPI_MCA_btl=self,tcp",
           "OMPI_MCA_btl_tcp_if_include=lo"},
          3);
  EXPECT_TRUE(PassedOnEngine(outcome, {"MPI_Allreduce engine=20", "MPI_Ibcast engine=12"}));
}

TEST_P(DropIn, TheDeathOfARankThatIsAloneOnItsHostFailsTheOthers) {
  if (GetParam().launcher != Launcher::kOpenMpi)
    GTEST_SKIP() << "this launcher ends the job itself";
  // The shell hides the death from the launcher.
  Process job(Job({"sh", "-c", "$0 death; sleep 30", kWireProgram},
                  {"TUTTI_NODE_MAP=0,1,2", "TUTTI_NETWORK=mpi"}, 3));
  for (const char* text : {"rank 0 has noticed", "rank 1 has noticed", "tutti: rank 2 (host "}) {
    EXPECT_TRUE(job.AwaitOutput(text)) << job.so_far();
  }
}

}  // namespace
}  // namespace tutti::test
