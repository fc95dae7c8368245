// Hangs in the native MPI's own calls.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "diagnostics/status/status_socket.h"
#include "tests/diagnostics/inspect.h"
#include "tests/diagnostics/mpi_scenes.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

TEST_P(MpiScenes, TheWatchdogNamesACycleOnceAndStatusShowsItsCalls) {
  Process job(Job({}, "cycle", {"TUTTI_WATCHDOG=0.5"}));
  ASSERT_TRUE(job.AwaitOutput("tutti: ranks 0 -> 1 -> 0 have waited for each other for "))
      << job.so_far();
  EXPECT_TRUE(
      job.AwaitOutput(") is in MPI_Recv (from rank 0, tag 7) on MPI_COMM_WORLD at (anonymous "
                      "namespace)::AwaitTheNextRank"))
      << job.so_far();
  EXPECT_TRUE(
      Printed(StatusOf(job.pid()), 0, "  in MPI_Recv (from rank 1, tag 7) on MPI_COMM_WORLD at "));
  sleep(3);
  kill(job.pid(), SIGTERM);
  EXPECT_EQ(Count(job.Finish().err, "have waited for each other"), 1);
}

TEST_P(MpiScenes, TheWatchdogLetsALongReceiveBe) {
  const Outcome outcome =
      RunCommand(Job({}, "slow", {"TUTTI_WATCHDOG=0.5", "TUTTI_WATCHDOG_ABORT=on"}));
  EXPECT_TRUE(Printed(outcome, 0, "passed"));
}

TEST_P(MpiScenes, TheWatchdogKeepsTheHalvesOfASplitApart) {
  if (GetParam() == Launcher::kMpich) GTEST_SKIP() << "it crawls when crowded";
  Process job(Job({}, "halves", {"TUTTI_WATCHDOG=1"}, 4));
  for (const char* culprit : {" s: rank 1 (host ", " s: rank 3 (host "})
    EXPECT_TRUE(job.AwaitOutput(culprit)) << job.so_far();
}

TEST(Status, SaysThatAJobHasEnded) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  siginfo_t ending{};
  waitid(P_PID, child, &ending, WEXITED | WNOWAIT);
  EXPECT_TRUE(Printed(StatusOf(child), 1, " has ended"));
  waitpid(child, nullptr, 0);
}

TEST(Status, IsForTheOwnerAndRoot) {
  EXPECT_TRUE(core::MayInspect(0, 1000) && core::MayInspect(1000, 1000));
  EXPECT_FALSE(core::MayInspect(1001, 1000) || core::MayInspect(1000, 0));
}

}  // namespace
}  // namespace tutti::test
