#include <sys/socket.h>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bootstrap/pmi_client.h"
#include "bootstrap/pmi_wire.h"
#include "tests/support/launch.h"
#include "tests/tools/expect.h"

namespace tutti::test {
namespace {

constexpr char kRank[] = "tests/bootstrap/allgather_rank";

void ExpectAllgatherUnder(Launcher launcher, int ranks) {
  // PMIx keeps memory until the process ends.
  Command command = {.words = {kRank}};
  if (launcher == Launcher::kOpenMpi) command.environment = {"ASAN_OPTIONS=detect_leaks=0"};
  const Outcome outcome = RunCommand(Under(launcher, ranks, command));
  std::string expected;
  for (int r = 0; r < ranks; ++r) absl::StrAppend(&expected, "rank ", r, " of ", ranks, "\n");
  EXPECT_TRUE(Ended(outcome, 0));
  EXPECT_EQ(SortedLines(outcome.out), SortedLines(expected));
}

TEST(Bootstrap, GathersUnderTuttiRun) {
  for (const int ranks : {1, 2, 9}) ExpectAllgatherUnder(Launcher::kTutti, ranks);
}

TEST(Bootstrap, GathersUnderHydra) {
  if (!IsInstalled(Launcher::kMpich)) GTEST_SKIP() << "MPICH is not installed";
  ExpectAllgatherUnder(Launcher::kMpich, 3);
}

TEST(Bootstrap, GathersThroughHydrasPort) {
  if (!IsInstalled(Launcher::kMpich)) GTEST_SKIP() << "MPICH is not installed";
  Command job = Under(Launcher::kMpich, 2, {{kRank}});
  job.words.insert(job.words.begin() + 1, "-pmi-port");
  const Outcome outcome = RunCommand(job);
  EXPECT_TRUE(Ended(outcome, 0));
  EXPECT_EQ(SortedLines(outcome.out), SortedLines("rank 0 of 2\nrank 1 of 2\n"));
}

TEST(Bootstrap, GathersUnderOpenMpi) {
  if (!IsInstalled(Launcher::kOpenMpi)) GTEST_SKIP() << "Open MPI is not installed";
  ExpectAllgatherUnder(Launcher::kOpenMpi, 3);
}

TEST(Bootstrap, IsOneRankWithoutALauncher) {
  for (const char* variable : {"SLURM_NTASKS=8", "SLURM_STEP_NUM_TASKS=1", "PMI_FD=999"}) {
    const Outcome outcome = RunCommand({.words = {kRank}, .environment = {variable}});
    EXPECT_TRUE(Ended(outcome, 0));
    EXPECT_EQ(outcome.out, "rank 0 of 1\n");
  }
}

TEST(Bootstrap, RefusesToBeAloneAmongSeveral) {
  for (const char* variable : {"SLURM_STEP_NUM_TASKS=4", "OMPI_COMM_WORLD_SIZE=2", "PMI_SIZE=3"}) {
    // Descriptor 1 is open, but no socket.
    const Command command = {.words = {kRank}, .environment = {variable, "PMI_FD=1"}};
    EXPECT_TRUE(Ended(RunCommand(command), 1, variable));
  }
}

TEST(Bootstrap, RefusesARankOutsideTheJob) {
  const Command command = {.words = {"env", "PMI_RANK=1", kRank}};
  EXPECT_TRUE(Ended(RunCommand(Under(Launcher::kTutti, 1, command)), 1, "0 <= rank < size"));
}

TEST(Bootstrap, FailsWhenARankLeavesBeforeOrDuringStartUp) {
  for (const char* leave :
       {"exit 0", "sleep 0.2; exit 0", "echo cmd=init >&$PMI_FD; read -r -u $PMI_FD; exit 0"}) {
    const std::string script = absl::StrCat("if ((PMI_RANK == 1)); then ", leave, "; fi; ", kRank);
    const Outcome outcome = RunCommand(Under(Launcher::kTutti, 3, {{"bash", "-c", script}}));
    EXPECT_TRUE(Ended(outcome, 1, "start-up failed: rank 1 has exited")) << leave;
    EXPECT_FALSE(Contains(outcome.err, "still run")) << outcome;
  }
}

TEST(PmiWire, TakesFieldsInAnyOrder) {
  const auto reply = core::ParsePmiReply("value=a=b  msg=all is well rc=0 cmd=got", "got");
  ASSERT_TRUE(reply.ok()) << reply.status();
  EXPECT_EQ(reply->Field("value"), "a=b");
  EXPECT_EQ(reply->Field("absent"), "");
}

TEST(PmiWire, RefusesAllButTheAwaitedSuccess) {
  for (const char* line : {"", "=", "cmd", "cmd=", "rc=0", "cmd=other", "cmd=got rc=-1"}) {
    EXPECT_FALSE(core::ParsePmiReply(line, "got").ok()) << line;
  }
}

// What rank 0 of 2 reports when the launcher says just this, and then no more.
std::string ErrorAfterHearing(const std::string& replies) {
  int ends[2];
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  const core::FileDescriptor launcher(ends[0]);
  EXPECT_TRUE(core::SendLine(launcher.get(), replies));
  shutdown(launcher.get(), SHUT_WR);
  const auto client = core::ConnectToPmi(core::FileDescriptor(ends[1]), 0, 2);
  if (!client.ok()) return core::MessageOf(client.status());
  const auto first = [](core::OutOfBand::Parts parts) { return parts.front(); };
  return core::MessageOf((*client)->Exchange("", first, /*reads=*/true).status());
}

TEST(PmiClient, ReportsAFaultyLauncher) {
  const std::string init = "cmd=response_to_init rc=0\n";
  const std::string up_to_get =
      init + "cmd=maxes vallen_max=64\ncmd=my_kvsname kvsname=k\ncmd=barrier_out";
  const std::pair<std::string, std::string> cases[] = {
      {std::string(100000, 'x'), "lost the connection"},
      {init + "cmd=maxes vallen_max=1", "vallen_max"},
      {up_to_get, "lost the connection"},
      {up_to_get + "\ncmd=get_result", "garbled the data of rank 1"},
      {up_to_get + "\ncmd=get_result value=!!.", "garbled the data of rank 1"},
  };
  for (const auto& [replies, error] : cases)
    EXPECT_PRED2(Contains, ErrorAfterHearing(replies), error);
}

}  // namespace
}  // namespace tutti::test
