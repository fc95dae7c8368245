// The snapshot, through `tutti status` and gdb.
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/diagnostics/inspect.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

constexpr char kWaitingCall[] =
    "Allreduce #2 on world (sum, 1 int32, in place): collective, active";

TEST(Status, ShowsEveryRankOfARunningJob) {
  RunningJob job(Scene(2, {"late", "1"}));
  job.PidOf(0);
  job.PidOf(1);
  sleep(1);
  const Outcome status = StatusOf(job.pid());
  EXPECT_TRUE(Printed(status, 0, "process " + std::to_string(job.PidOf(1)) + ": rank 1 of 2 on "));
  EXPECT_TRUE(Printed(status, 0, kWaitingCall));
  EXPECT_TRUE(Printed(status, 0, "active for 0.0 s", 0));
  EXPECT_TRUE(Printed(status, 0, "fragment 0, "));
  EXPECT_TRUE(Printed(status, 0, ", awaits rank 1\n"));
  EXPECT_TRUE(Printed(status, 0, "receive on world (from rank 1, tag 8, 1 int32): point-to-point"));
  EXPECT_TRUE(Printed(status, 0, "4 bytes from rank 0, tag 7 on world"));
  EXPECT_TRUE(Printed(status, 0, "world (size 2): last call Bcast #1"));
  EXPECT_TRUE(Printed(StatusOf(job.PidOf(0)), 0, " of 2 on host "));

  job.Signal(1, SIGUSR1);
  EXPECT_TRUE(Printed(job.Finish(), 0, "has the sum 2", 2));
}

TEST(Status, NamesARankThatCannotAnswer) {
  RunningJob job(Scene(2, {"late", "1"}, {"TUTTI_PROGRESS_THREAD=off"}));
  job.PidOf(0);
  const std::string silent = "process " + std::to_string(job.PidOf(1)) + " does not answer";
  const Outcome status = StatusOf(job.pid());
  EXPECT_TRUE(Printed(status, 1, silent));
  EXPECT_TRUE(Printed(status, 1, kWaitingCall));
}

TEST(Status, RefusesWhatIsNoJob) {
  EXPECT_TRUE(Printed(StatusOf(getpid()), 1, "nor any under it runs Tutti"));
  EXPECT_TRUE(Printed(StatusOf(1 << 30), 1, "there is no process 1073741824"));
}

// In namespaces of its own, where the job is the only one.
TEST(Status, FindsTheUsersJobsByItself) {
  if (!CanUnshare()) GTEST_SKIP() << "needs namespaces";
  const char* script = R"(
      tools/tutti status
      tools/tutti run -n 2 tests/faults/scene_rank late 1 |
        { read -r _; read -r _; tools/tutti status; kill -KILL -1; })";
  const Outcome outcome = RunCommand(
      {.words = {"unshare", "-Urnpf", "--mount-proc", "sh", "-c", std::string(script) + "; true"}});
  EXPECT_TRUE(Printed(outcome, 0, "none of your processes on this host runs Tutti"));
  EXPECT_TRUE(Printed(outcome, 0, " of 2 on host ", 2));
}

TEST(Gdb, ReadsAProcessAndItsCoreFileWithoutSymbols) {
  RunningJob job(Scene(2, {"late", "1"}));
  const std::string pid = std::to_string(job.PidOf(0));
  const std::string core = testing::TempDir() + "core";
  sleep(2);
  const Outcome live = RunGdb({"-p", pid, "-ex", "gcore " + core});
  if (!GdbWorks(live)) GTEST_SKIP() << "needs gdb with Python, and ptrace";
  EXPECT_TRUE(Printed(live, 0, kWaitingCall));
  job.Signal(1, SIGUSR1);
  EXPECT_TRUE(Printed(job.Finish(), 0, "has the sum 2", 2));
  EXPECT_TRUE(Printed(RunGdb({"-c", core}), 0, kWaitingCall));
  std::filesystem::remove(core);
}

}  // namespace
}  // namespace tutti::test
