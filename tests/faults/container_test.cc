// What containers and other users do to a job.
#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "diagnostics/status/status_client.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

constexpr int kRanks = 3;

testing::AssertionResult Worked(const Outcome& outcome) {
  const testing::AssertionResult through = Printed(outcome, 0, "is through", kRanks);
  return through ? Printed(outcome, 0, "wrong data", 0) : through;
}

// Each rank runs the shell's `prelude`, and then the scene behind `wrapper`.
Outcome RunEachAfter(const std::string& prelude, const std::string& wrapper = "") {
  const std::string script = prelude + "; exec " + wrapper + " tests/faults/scene_rank exchange";
  return RunCommand(Under(Launcher::kTutti, kRanks, {.words = {"sh", "-c", script}}));
}

TEST(Container, WithAFullDevShm) {
  if (!CanUnshare()) GTEST_SKIP() << "needs namespaces";
  Command command = Scene(kRanks, {"exchange"}, {"TUTTI_NODE_MAP=0,0,1"});
  command.words.insert(command.words.begin(), {"unshare", "-Urm", "sh", "-ec",
                                               R"(mount -t tmpfs -o size=64k tmpfs /dev/shm
                           head -c 64k /dev/zero >/dev/shm/filler
                           exec "$@")",
                                               "sh"});
  EXPECT_TRUE(Worked(RunCommand(command)));
}

TEST(Container, ThatForbidsSingleCopy) {
  for (const auto& [rank, what] : {std::pair{"-1", "both"},
                                   {"1", "both"},
                                   {"0", "read"},
                                   {"2", "write"},
                                   {"-1", "later-both"},
                                   {"1", "later-read"},
                                   {"1", "later-write"}}) {
    const Outcome outcome = RunCommand(Scene(kRanks, {"exchange", rank, what}));
    if (Count(outcome.out, "no seccomp") != 0) GTEST_SKIP() << "needs seccomp";
    EXPECT_TRUE(Worked(outcome)) << rank << " " << what;
  }
}

// In the first, every rank is process 1, so a copy by process id would read the rank's own data.
TEST(Container, ForEachRank) {
  if (!CanUnshare()) GTEST_SKIP() << "needs namespaces";
  EXPECT_TRUE(Worked(RunEachAfter(":", "unshare -Urpf --mount-proc")));
  EXPECT_TRUE(Worked(RunEachAfter(":", "unshare -Ur")));
  EXPECT_TRUE(Worked(RunEachAfter("[ $PMI_RANK != 1 ] || own='unshare -Urmipf'", "$own")));
}

TEST(Container, WithFewDescriptors) { EXPECT_TRUE(Worked(RunEachAfter("ulimit -n 16"))); }

// Below some number no route is left. Then all the ranks say so, and none hangs or crashes.
TEST(Container, WithTooFewDescriptors) {
  for (int limit = 5; limit < 12; ++limit) {
    const Outcome outcome =
        RunEachAfter("[ $PMI_RANK != 1 ] || ulimit -n " + std::to_string(limit));
    EXPECT_TRUE(outcome.status == 0 ? Worked(outcome) : Printed(outcome, 1, "no session: ", kRanks))
        << limit;
  }
}

TEST(Container, WithATinyFileSizeLimit) { EXPECT_TRUE(Worked(RunEachAfter("ulimit -f 8"))); }

TEST(TwoJobs, NeverMeet) {
  RunningJob waiting(Scene(kRanks, {"late", "1"}));
  RunningJob doomed(Scene(kRanks, {"endless"}));
  waiting.PidOf(1);
  EXPECT_TRUE(Worked(RunCommand(Scene(kRanks, {"exchange"}))));
  doomed.Signal(1, SIGKILL);
  EXPECT_EQ(Count(doomed.Finish().out, "fails: rank 1 died"), kRanks - 1);
  waiting.Signal(1, SIGUSR1);
  EXPECT_TRUE(Printed(waiting.Finish(), 0, "has the sum 3", kRanks));
}

bool BecomeAnotherUser() {
  constexpr uid_t kStranger = 54321;
  return setgroups(0, nullptr) == 0 && setgid(kStranger) == 0 && setuid(kStranger) == 0;
}

bool CanBecomeAnotherUser() {
  const pid_t child = fork();
  if (child == 0) _exit(BecomeAnotherUser() ? 0 : 1);
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// The paths under /proc through which a process's shared memory can be opened.
std::vector<std::string> SharedMemoryOf(pid_t pid) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/fd")) {
    std::error_code error;
    if (std::filesystem::read_symlink(entry, error).string().starts_with("/memfd:tutti")) {
      paths.push_back(entry.path());
    }
  }
  return paths;
}

TEST(AnotherUser, ReadsNeitherMemoryNorStatus) {
  if (!CanBecomeAnotherUser()) GTEST_SKIP() << "needs root";
  RunningJob job(Scene(2, {"late", "1"}));
  const pid_t pid = job.PidOf(0);
  const std::vector<std::string> memory = SharedMemoryOf(pid);
  const std::vector<core::RankSocket> sockets = core::FindRanks(pid).value();
  ASSERT_FALSE(memory.empty());
  ASSERT_TRUE(core::AskRanks(sockets).at(0).ok());
  for (const std::string& path : memory) {
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
  }
  const auto try_everything = [&] {
    int opened = BecomeAnotherUser() ? 0 : 1;
    for (const std::string& path : memory) opened += open(path.c_str(), O_RDONLY) >= 0 ? 1 : 0;
    core::Notify("search: " + core::MessageOf(core::FindRanks(pid).status()));
    core::Notify("socket: " + core::MessageOf(core::AskRanks(sockets).at(0).status()));
    _exit(opened);
  };
  EXPECT_EXIT(try_everything(), testing::ExitedWithCode(0),
              "search: .* belongs to another user.*socket: .* belongs to another user");
}

}  // namespace
}  // namespace tutti::test
