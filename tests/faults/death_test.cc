// Ranks that are killed or stopped.
#include <unistd.h>

#include <csignal>

#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

// The pending operation and a later one fail on every other rank, by the promised time.
void ExpectOthersToFail(RunningJob& job, int ranks, int victim) {
  for (int rank = 0; rank < ranks; ++rank) job.PidOf(rank);
  job.Signal(victim, SIGKILL);
  const core::Instant killed = core::Clock::now();
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank != victim) job.AwaitOutput("rank " + std::to_string(rank) + " fails again");
  }
  EXPECT_LT(core::Clock::now() - killed, 5s);
  const Outcome outcome = job.Finish();
  EXPECT_NE(outcome.status, 0);  // That of whichever rank the launcher saw end first.
  const std::string cause = "rank " + std::to_string(victim) + " ";
  EXPECT_TRUE(Printed(outcome, outcome.status, "fails: " + cause, ranks - 1));
  EXPECT_TRUE(Printed(outcome, outcome.status, "fails again: " + cause, ranks - 1));
  EXPECT_TRUE(Printed(outcome, outcome.status, "wrong data", 0));
}

TEST(KilledRank, FailsThoseWhoWaitForIt) {
  RunningJob job(Scene(5, {"late", "3"}));
  ExpectOthersToFail(job, 5, 3);
}

TEST(KilledRank, FailsTheOthersInTheMiddleOfTransfers) {
  for (const char* setting : {"TUTTI_SINGLE_COPY=on", "TUTTI_SINGLE_COPY=off"}) {
    RunningJob job(Scene(3, {"endless"}, {setting}));
    ExpectOthersToFail(job, 3, 0);
  }
}

TEST(KilledRank, FailsOtherHostsToo) {
  RunningJob job(Scene(4, {"late", "3"}, {"TUTTI_NODE_MAP=0,0,1,1"}));
  ExpectOthersToFail(job, 4, 3);
}

TEST(KilledRank, IsNoticedWithoutProgressThreads) {
  RunningJob job(Scene(3, {"late", "0"}, {"TUTTI_PROGRESS_THREAD=off"}));
  ExpectOthersToFail(job, 3, 0);
}

TEST(StoppedRank, IsNoFailure) {
  RunningJob job(Scene(4, {"late", "3"}, {"TUTTI_NODE_MAP=0,0,1,1"}));
  job.Signal(3, SIGSTOP);
  sleep(1);
  job.Signal(3, SIGCONT);
  job.Signal(3, SIGUSR1);
  EXPECT_TRUE(Printed(job.Finish(), 0, "has the sum 4", 4));
}

TEST(KilledJob, LeavesNoFile) {
  if (!CanUnshare()) GTEST_SKIP() << "needs namespaces";
  Command command = Scene(4, {"endless"}, {"TUTTI_NODE_MAP=0,0,1,1", "TMPDIR=/dev/shm"});
  command.words.insert(
      command.words.begin(),
      {"unshare", "-Urm", "sh", "-c",
       R"(mount -t tmpfs tmpfs /dev/shm && "$@"; echo "left: [$(ls -A /dev/shm)]")", "sh"});
  RunningJob job(command);
  for (int rank = 0; rank < 4; ++rank) job.Signal(rank, SIGSTOP);  // So that none can tidy up.
  for (int rank = 0; rank < 4; ++rank) job.Signal(rank, SIGKILL);
  EXPECT_TRUE(Printed(job.Finish(), 0, "left: []"));
}

}  // namespace
}  // namespace tutti::test
