// The promises of `tutti run`. A process that is left over holds the job's output open, so that
// the command times out: each Ended() also shows that there is no orphan.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/launch.h"
#include "tests/tools/expect.h"
#include "topo/survey.h"

namespace tutti::test {
namespace {

using Lines = std::vector<std::string>;

Command Job(int ranks, const std::string& script) {
  return Under(Launcher::kTutti, ranks,
               {.words = {"bash", "-c", script}, .limit = std::chrono::seconds(20)});
}

bool AwaitReady(Process& job, int ranks) {
  for (int r = 0; r < ranks; ++r) {
    if (!job.AwaitOutput(absl::StrCat("ready ", r, "\n"))) return false;
  }
  return true;
}

TEST(Run, KeepsOutputAndErrorsApart) {
  const Outcome outcome = RunCommand(Job(3, "echo $PMI_RANK/$PMI_SIZE; echo e$PMI_RANK >&2"));
  EXPECT_TRUE(Ended(outcome, 0));
  EXPECT_EQ(SortedLines(outcome.out), (Lines{"0/3", "1/3", "2/3"}));
  EXPECT_EQ(SortedLines(outcome.err), (Lines{"e0", "e1", "e2"}));
}

TEST(Run, GivesInputToRankZeroAlone) {
  Command command = Job(3, "((PMI_RANK)) || sleep 0.1; echo $PMI_RANK:$(cat)");
  command.input = "hello";
  EXPECT_EQ(SortedLines(RunCommand(command).out), (Lines{"0:hello", "1:", "2:"}));
}

TEST(Run, LeavesTheProgramsArgumentsUntouched) {
  const Command command = {{"printf", "<%s>", "--help", "-n", "", "[a,b]", "--", "--check"}};
  EXPECT_EQ(RunCommand(Under(Launcher::kTutti, 1, command)).out,
            "<--help><-n><><[a,b]><--><--check>");
}

TEST(Run, BindsEachRankAsTheLayoutSays) {
  for (const int ranks : {1, 2, 5}) {
    const auto bindings = core::LocalBindings(ranks);
    ASSERT_TRUE(bindings.ok()) << bindings.status();
    std::string script;  // The kernel writes both lists, so that they compare as text.
    for (int r = 0; r < ranks; ++r) {
      absl::StrAppend(&script, "cpus[", r, "]=", absl::StrJoin((*bindings)[r], ","), "\n");
    }
    script += R"(
        show='grep Cpus_allowed_list /proc/self/status'
        [[ $($show) == $(taskset -c ${cpus[PMI_RANK]} $show) ]])";
    EXPECT_TRUE(Ended(RunCommand(Job(ranks, script)), 0));
  }
}

TEST(Run, StartsMoreRanksThanItsSoftLimitOnFiles) {
  const std::string script =
      absl::StrCat("ulimit -Sn 32; exec ", kTutti, " run -n 40 sh -c 'ulimit -Sn'");
  const Outcome outcome = RunCommand({{"sh", "-c", script}});
  EXPECT_TRUE(Ended(outcome, 0));
  EXPECT_EQ(SortedLines(outcome.out), Lines(40, "32"));
}

TEST(Run, NamesTheFirstFailureAndLetsTheOthersReport) {
  // The barrier returns once rank 2 has gone.
  const Outcome outcome = RunCommand(Job(3, R"(
      ((PMI_RANK == 2)) && exit 7
      echo cmd=barrier_in >&$PMI_FD; read -r -u $PMI_FD; sleep 0.2; echo report; exit 1)"));
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.err, "tutti: rank 2 exited with status 7\n");
  EXPECT_EQ(outcome.out, "report\nreport\n");
}

TEST(Run, EndsTheOthersAfterADeathEvenIfTheyResist) {
  const Outcome outcome = RunCommand(Job(3, R"(
      case $PMI_RANK in
        0) trap 'echo asked; exit' TERM; sleep 60 & wait ;;
        1) kill -KILL $$ ;;
        2) trap '' TERM; sleep 60 ;;
      esac)"));
  EXPECT_TRUE(Ended(outcome, 128 + SIGKILL, "rank 1 was killed by signal 9"));
  EXPECT_EQ(outcome.out, "asked\n");
}

TEST(Run, EndsTheJobWhenARankAborts) {
  for (const auto& [code, status] : {std::pair{9, 9}, {0, 1}, {256, 1}}) {
    const std::string script =
        absl::StrCat("((PMI_RANK)) && echo cmd=abort exitcode=", code, " >&$PMI_FD; sleep 60");
    EXPECT_TRUE(Ended(RunCommand(Job(2, script)), status, "rank 1 aborted the job"));
  }
}

TEST(Run, ReportsOnceThatAProgramCannotRun) {
  for (const auto& [program, status] : {std::pair{"no-such-program", 127}, {"/dev/null", 126}}) {
    const Outcome outcome = RunCommand(Under(Launcher::kTutti, 4, {{program}}));
    EXPECT_TRUE(Ended(outcome, status, absl::StrCat("cannot run ", program)));
    EXPECT_EQ(SortedLines(outcome.err).size(), 1) << outcome;
  }
}

TEST(Run, RelaysSignalsToEveryRank) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    Process job(Job(2, absl::StrCat("trap 'echo got $PMI_RANK; exit 0' ", signal,
                                    "; echo ready $PMI_RANK; while :; do sleep 0.02; done")));
    ASSERT_TRUE(AwaitReady(job, 2));
    kill(job.pid(), signal);
    const Outcome outcome = job.Finish();
    EXPECT_TRUE(Ended(outcome, 0));
    EXPECT_EQ(SortedLines(outcome.out), (Lines{"got 0", "got 1", "ready 0", "ready 1"}));
  }
}

TEST(Run, SeesExitStatusesEvenIfSigchldCameIgnored) {
  const Command command = {{"env", "--ignore-signal=CHLD", kTutti, "run", "-n", "2", "false"}};
  EXPECT_TRUE(Ended(RunCommand(command), 1, "exited with status 1"));
}

TEST(Run, LetsLeftoversFinishBrieflyAndThenEndsThem) {
  const Outcome outcome = RunCommand(Job(1, "setsid sleep 60 & echo late > >(sleep 0.1; cat)"));
  EXPECT_TRUE(Ended(outcome, 0));
  EXPECT_EQ(outcome.out, "late\n");
}

TEST(Run, LeavesNoDescendantWhenItOrItsGroupIsKilled) {
  for (const bool whole_group : {false, true}) {
    // The barrier shows that start-up is over.
    Process job(Job(2, R"(
        echo cmd=barrier_in >&$PMI_FD; read -r -u $PMI_FD
        setsid sh -c 'sleep 60 & echo ready $PMI_RANK; wait' & wait)"));
    ASSERT_TRUE(AwaitReady(job, 2));
    kill(whole_group ? -job.pid() : job.pid(), SIGKILL);
    EXPECT_TRUE(Ended(job.Finish(), 128 + SIGKILL));
  }
}

TEST(Run, LeavesNoRankWhenTheirParentIsKilled) {
  const Outcome outcome = RunCommand(Job(2, "((PMI_RANK)) && kill -KILL $PPID; exec sleep 60"));
  EXPECT_TRUE(Ended(outcome, 128 + SIGKILL, "parent process was killed"));
}

TEST(Run, HangsUpOnARankThatSpeaksNoPmi) {
  for (const char* line : {"hello", "cmd=spawn"}) {
    const std::string script = absl::StrCat("echo ", line, " >&$PMI_FD; ! read -r -u $PMI_FD");
    EXPECT_TRUE(Ended(RunCommand(Job(1, script)), 0, "PMI-1"));
  }
}

}  // namespace
}  // namespace tutti::test
