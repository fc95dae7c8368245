// What the native MPI accepts or refuses beyond the common ground, Tutti does too.

#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

TEST_P(DropIn, TakesEveryPairOfTypeAndOperationThatTheMpiTakes) {
  EXPECT_TRUE(Passed(Run({Program(), "pairs:"}, {}, GetParam().ranks), {"MPI_Allreduce engine="}));
}

TEST_P(DropIn, StaysInStepWhenOnlySomeRanksRefuseACall) {
  EXPECT_TRUE(
      PassedOnEngine(Run({Program(), "refused-on-some:"}, {}, GetParam().ranks), {"MPI_Gatherv"}));
}

TEST_P(DropIn, CompletesMixedRequestsWhenCrowdedAndWithoutAHook) {
  if (HasProgressHook()) GTEST_SKIP() << "this MPI has one";
  EXPECT_TRUE(PassedOnEngine(
      Run({"taskset", "-c", "0", Program(), "mixed-arrays", "native-error-in-mixed-array",
           "native-errors-keep-their-handler", "persistent-requests", "file-request", "crossed:"}),
      {"MPI_Ibarrier engine="}));
}

TEST_P(DropIn, EndsAJobInWhichOnlySomeRanksHaveTutti) {
  if (!PrefixOf(GetParam().launcher).empty() || kSanitized) GTEST_SKIP() << "it takes ten seconds";
  const Outcome outcome = Run(OnRankOne("unset LD_PRELOAD", Program() + " first-collective:"));
  EXPECT_TRUE(FailedWith(outcome, "rank 0 has waited 10 s in MPI_Init for ranks that seem to run"));
  EXPECT_FALSE(Contains(outcome.err, "completed")) << outcome;
}

TEST_P(DropIn, ServesTheWorldBesideMpiSessions) {
  if (PrefixOf(GetParam().launcher).empty()) GTEST_SKIP() << "this MPI has no working sessions";
  EXPECT_TRUE(Passed(Run({Program(), "session-before:"}), {"MPI_Bcast engine="}));
  if (IsOpenMpi()) {  // MPICH stays at the thread level that it started with.
    EXPECT_TRUE(Passed(Run({Program(), "session-after:"}), {"MPI_Bcast engine="}));
  }
  EXPECT_TRUE(Passed(Run({Program(), "session-merge:"}), {"MPI_Iallreduce engine=0 host=1\n"}));
}

TEST_P(DropIn, LeavesARevokedCommunicatorToTheMpi) {
  if (GetParam().launcher != Launcher::kOpenMpi5) GTEST_SKIP() << "this MPI revokes nothing";
  EXPECT_TRUE(Passed(Run({Program(), "revoked:"}), {"MPI_Barrier engine=0 host=1\n"}));
}

}  // namespace
}  // namespace tutti::test
