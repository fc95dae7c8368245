// Which calls Tutti serves, in each language.

#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

TEST_P(DropIn, ServesEveryCase) {
  const Outcome outcome = Run({Program()}, {}, GetParam().ranks);
  const Words lines = {"MPI_Alltoallw engine=", "MPI_Iexscan engine=", "MPI_Comm_idup engine="};
  EXPECT_TRUE(HasProgressHook() ? PassedOnEngine(outcome, lines) : Passed(outcome, lines));
}

TEST_P(DropIn, ServesEveryCaseAcrossHosts) {
  const Words environment = {"TUTTI_NODE_MAP=0,1",
                             HasProgressHook() ? "TUTTI_PROGRESS_THREAD=off" : "TUTTI_RDMA=on"};
  const Outcome outcome = Run({Program()}, environment);
  const Words lines = {"MPI_Iallreduce engine="};
  EXPECT_TRUE(HasProgressHook() ? PassedOnEngine(outcome, lines) : Passed(outcome, lines));
}

TEST_P(DropIn, ServesEveryCaseOverTheNativeNetwork) {
  Words environment = {"TUTTI_NODE_MAP=0,1", "TUTTI_NETWORK=mpi"};
  EXPECT_TRUE(Passed(
      Run({Program(), "reductions", "native-calls-drive-collectives", "collectives-drive-native"},
          environment)));
  // Below that level MPICH would get the nonblocking calls, and it hangs on some with empty types.
  if (!IsOpenMpi()) environment.emplace_back("THREAD_MULTIPLE=1");
  const Outcome outcome = Run({Program()}, environment);
  const Words lines = {"network=mpi\n", "MPI_Allreduce engine="};
  EXPECT_TRUE(IsOpenMpi() ? PassedOnEngine(outcome, lines) : Passed(outcome, lines));
  EXPECT_TRUE(
      Passed(Run({Program(), "threads:"}, environment), {"MPI_Allreduce engine=60 host=0\n"}));
}

TEST_P(DropIn, ServesLargeCommunicators) {
  if (GetParam().launcher != Launcher::kOpenMpi) GTEST_SKIP() << "the others crawl when crowded";
  EXPECT_TRUE(PassedOnEngine(Run({Program(), "large:"}, {}, 19), {"MPI_Allgather engine=2 "}));
}

TEST_P(DropIn, ServesNeighborhoodCollectives) {
  const Words lines = {"MPI_Neighbor_alltoallw engine=", "MPI_Ineighbor_allgatherv engine="};
  EXPECT_TRUE(
      PassedOnEngine(Run({Program(), "neighbors"}, {"TUTTI_CHECK=on"}, GetParam().ranks), lines));
  if (GetParam().launcher != Launcher::kOpenMpi) return;  // The others crawl when crowded.
  EXPECT_TRUE(
      PassedOnEngine(Run({Program(), "neighbors"}, {"TUTTI_NODE_MAP=0,1,0,1,2,0"}, 6), lines));
}

TEST_P(DropIn, ChecksTheBlocksOfNeighbors) {
  EXPECT_TRUE(FailedWith(Run({"--check", Program(), "fatal:neighbors"}),
                         "rank 0 passed 4 int32 to send, rank 1 passed 2 int32 to receive it"));
}

TEST_P(DropIn, ServesThreads) {
  EXPECT_TRUE(Passed(Run({Program(), "threads:"}),
                     {"MPI_Allreduce engine=60 host=0\n",
                      HasProgressHook() ? "MPI_Iallreduce engine=60 host=0\n"
                                        : "MPI_Iallreduce engine=0 host=60\n"}));
}

TEST_P(DropIn, LeavesNonblockingCallsThatNothingWouldAdvance) {
  const Words words =
      OnRankOne("export TUTTI_PROGRESS_THREAD=off", Program() + " collectives-drive-native");
  EXPECT_TRUE(Passed(Run(words), {"MPI_Barrier engine=2 host=0\n",
                                  HasProgressHook() ? "MPI_Ibarrier engine=2 host=0\n"
                                                    : "MPI_Ibarrier engine=0 host=2\n"}));
}

TEST_P(DropIn, DrivesTheNativeMpiWhenCrowded) {
  EXPECT_TRUE(PassedOnEngine(Run({"taskset", "-c", "0", Program(), "crowded:"}), {"MPI_Barrier"}));
}

TEST_P(DropIn, CountsWhatGoesToTheNativeMpi) {
  EXPECT_TRUE(Passed(Run({Program(), "native:"}),
                     {"MPI_Iallreduce engine=0 host=1\n", "MPI_Allreduce engine=1 host=1\n",
                      "MPI_Neighbor_allgather engine=1 host=0\n"}));
}

TEST_P(DropIn, NamesAFatalArgument) {
  EXPECT_TRUE(FailedWith(Run({Program(), "fatal:count"}), "tutti: MPI_Bcast: a count is -3"));
}

TEST_P(DropIn, EndsAJobThatUsesAStaleRequest) {
  EXPECT_TRUE(FailedWith(Run({Program(), "fatal:stale"}), "used again after it had completed"));
}

TEST_P(DropIn, WarnsIfTheMpiIgnoresTheLauncher) {
  const Outcome outcome =
      RunCommand({.words = {kTutti, "run", "-n", "2", kTutti, "exec", Program(), "fatal:count"}});
  EXPECT_EQ(Contains(outcome.err, "runs each as a job of its own"), IsOpenMpi()) << outcome;
}

TEST_P(DropIn, EndsAJobWithABadSetting) {
  EXPECT_TRUE(FailedWith(Run({"env", "TUTTI_RDMA=maybe", Program()}), "TUTTI_RDMA"));
}

TEST_P(DropIn, ServesEachFortranBinding) {
  if (IsStandardAbi()) GTEST_SKIP() << "MPICH has it for C alone";
  const bool newer = !PrefixOf(GetParam().launcher).empty();
  for (const std::string binding : {"MPIF_H", "USE_MPI", "USE_MPI_F08"}) {
    Words arguments = {"-D" + binding, "tests/mpi/bindings.F90"};
    if (binding == "MPIF_H") {
      arguments.emplace_back(IsOpenMpi() && !newer ? "-DALLTOALLW_INIT=MPIX_Alltoallw_init"
                                                   : "-DALLTOALLW_INIT=MPI_Alltoallw_init");
    }
    if (kSanitized) arguments.emplace_back("-fsanitize=address,undefined");
    EXPECT_TRUE(PassedOnEngine(
        Run({BuildFortran(binding, arguments)}, {"MALLOC_PERTURB_=85"}),
        {"MPI_Iallreduce engine=1", "MPI_Ibarrier engine=1", "MPI_Allreduce engine=3",
         "MPI_Comm_idup engine=2", "MPI_Ineighbor_alltoallw engine=1"}))
        << binding;
    if (newer) break;
  }
}

TEST_P(DropIn, ServesPython) {
  if (IsStandardAbi()) GTEST_SKIP() << "this mpi4py uses MPICH's own ABI";
  if (GetParam().launcher == Launcher::kMpich) GTEST_SKIP() << "Debian's mpi4py uses Open MPI";
  if (kSanitized) GTEST_SKIP() << "Python has no sanitizer's runtime";
  const std::string prefix = PrefixOf(GetParam().launcher);
  EXPECT_TRUE(PassedOnEngine(
      Run({(prefix.empty() ? "/usr" : prefix) + "/bin/python3", "tests/mpi/collectives.py"}),
      {"MPI_Iallreduce", "MPI_Alltoallv"}));
}

TEST_P(DropIn, SharesTheLauncherWithASession) {
  if (IsStandardAbi()) GTEST_SKIP() << "the ABI plays no part in that";
  if (!PrefixOf(GetParam().launcher).empty() && IsOpenMpi()) GTEST_SKIP() << "it has another PMIx";
  for (const char* order : {"msSM", "smSM", "msMS", "sS"}) {
    const Command command = {{"tests/mpi/with_session_" + GetParam().family, order},
                             {"ASAN_OPTIONS=detect_leaks=0"}};
    EXPECT_TRUE(Passed(RunCommand(Under(GetParam().launcher, 2, command)))) << order;
  }
}

}  // namespace
}  // namespace tutti::test
