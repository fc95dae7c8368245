// Records and replays whole programs, through the C++ API and on each MPI.
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "tests/replay/scratch.h"
#include "tests/support/launch.h"
#include "tests/tools/expect.h"

namespace tutti::test {
namespace {

using Words = std::vector<std::string>;

constexpr int kRanks = 3;

class Programs : public testing::TestWithParam<Launcher> {
 protected:
  void SetUp() override {
    if (!IsInstalled(GetParam()) || !std::filesystem::exists(Racer())) GTEST_SKIP();
  }

  static bool UsesMpi() { return GetParam() != Launcher::kTutti; }
  static std::string Family() { return GetParam() == Launcher::kMpich ? "mpich" : "openmpi"; }
  static std::string Racer() { return "tests/replay/racer_" + (UsesMpi() ? Family() : "api"); }
  static std::string Example() {
    return UsesMpi() ? "examples/mpi/manager_worker_" + Family() : "examples/manager_worker";
  }

  // `words` are Tutti's options and then the program.
  static Command Job(Words words, int ranks = kRanks) {
    if (UsesMpi()) words.insert(words.begin(), {kTutti, "exec"});
    return Under(GetParam(), ranks, {.words = words, .environment = {"UCX_NET_DEVICES=lo"}});
  }

  // With no launcher.
  Command Alone(int rank, const Words& program) const {
    Command command = Job({});
    command.words = {kTutti,   UsesMpi() ? "exec" : "run", "--replay", log_,
                     "--rank", std::to_string(rank)};
    command.words.insert(command.words.end(), program.begin(), program.end());
    return command;
  }

  static std::string TranscriptOf(const std::string& folder, int rank) {
    return ContentOf(folder + "/" + std::to_string(rank));
  }

  const std::string log_ = NewFolder() + "/log";
  const std::string recorded_ = NewFolder();
  const std::string replayed_ = NewFolder();
};

TEST_P(Programs, TheExamplePrintsWhatWasRecorded) {
  const Outcome recorded = RunCommand(Job({"--record", log_, "--payloads", Example()}));
  ASSERT_TRUE(Ended(recorded, 0));
  ASSERT_TRUE(Contains(recorded.out, "total 66\n"));
  for (const Command& replay : {Job({"--replay", log_, Example()}), Alone(0, {Example()})}) {
    const Outcome replayed = RunCommand(replay);
    EXPECT_TRUE(Ended(replayed, 0));
    EXPECT_EQ(replayed.out, recorded.out);
  }
}

TEST_P(Programs, EveryKindOfRaceComesOutTheSame) {
  ASSERT_TRUE(
      Ended(RunCommand(Job({"--record", log_, "--payloads", Racer(), recorded_, "18"})), 0));
  ASSERT_TRUE(Ended(RunCommand(Job({"--replay", log_, Racer(), replayed_, "18"})), 0));
  for (int rank = 0; rank < kRanks; ++rank) {
    EXPECT_EQ(std::ranges::count(TranscriptOf(recorded_, rank), '\n'), 18);
    EXPECT_EQ(TranscriptOf(replayed_, rank), TranscriptOf(recorded_, rank));
  }
  const std::string alone = NewFolder();
  ASSERT_TRUE(Ended(RunCommand(Alone(2, {Racer(), alone, "18"})), 0));
  EXPECT_EQ(TranscriptOf(alone, 2), TranscriptOf(recorded_, 2));

  EXPECT_TRUE(Ended(RunCommand(Alone(1, {Racer(), alone, "18", "barrier"})), 1,
                    "rank 1, clock 1: the program departs from the log: "
                    "expected \"send to=0 tag=0\", but got \"barrier\""));
  if (!UsesMpi()) return;
  EXPECT_TRUE(Ended(RunCommand(Alone(1, {Racer(), alone, "18", "window"})), 1,
                    "MPI_Win_allocate, which cannot be replayed on one rank alone"));
}

TEST_P(Programs, AKilledRunReplaysAsFarAsItCame) {
  Process job(Job({"--record", log_, Racer(), recorded_, "1000000"}));
  std::vector<pid_t> ranks;
  for (int rank = 0; rank < kRanks; ++rank) {
    const std::string greeting = "rank " + std::to_string(rank) + " is ";
    ASSERT_TRUE(job.AwaitOutput(greeting)) << job.so_far();
    const std::string& out = job.so_far().out;
    ranks.push_back(std::stoi(out.substr(out.find(greeting) + greeting.size())));
  }
  std::mt19937 chance(testing::UnitTest::GetInstance()->random_seed());
  std::this_thread::sleep_for(std::chrono::microseconds(50'000 + chance() % 100'000));
  for (const pid_t rank : ranks) kill(rank, SIGKILL);
  ASSERT_FALSE(job.Finish().timed_out);

  // No rank can be more than two rounds ahead of another's last line.
  const std::string rounds =
      std::to_string(std::ranges::count(TranscriptOf(recorded_, 0), '\n') + 4);
  ASSERT_TRUE(Ended(RunCommand(Job({"--replay", log_, Racer(), replayed_, rounds})), 0,
                    "the log ends here, and the run goes on freely"));
  for (int rank = 0; rank < kRanks; ++rank) {
    const std::string recorded = TranscriptOf(recorded_, rank);
    EXPECT_EQ(TranscriptOf(replayed_, rank).substr(0, recorded.size()), recorded);
  }
}

TEST_P(Programs, ConcurrentCallsAreRefused) {
  const Outcome outcome =
      RunCommand(Job({"--record", log_, Racer(), recorded_, "0", "threads"}, 1));
  EXPECT_NE(outcome.status, 0);
  EXPECT_TRUE(Contains(outcome.err, "concurrent calls cannot be recorded")) << outcome;
}

INSTANTIATE_TEST_SUITE_P(On, Programs,
                         testing::Values(Launcher::kTutti, Launcher::kOpenMpi, Launcher::kMpich));

class Folder : public testing::Test {
 protected:
  Outcome Race(int ranks, const std::string& option, const std::string& log) const {
    return RunCommand(
        Under(Launcher::kTutti, ranks, {.words = {option, log, kRacer, transcripts_, "2"}}));
  }

  static constexpr char kRacer[] = "tests/replay/racer_api";
  const std::string log_ = NewFolder() + "/log";
  const std::string transcripts_ = NewFolder();
};

TEST_F(Folder, IsPrivateAndNeverOverwritten) {
  using std::filesystem::perms;
  ASSERT_TRUE(Ended(Race(2, "--record", log_), 0));
  const std::string first = log_ + "/rank-0.log";
  EXPECT_EQ(std::filesystem::status(log_).permissions(), perms::owner_all);
  EXPECT_EQ(std::filesystem::status(first).permissions(), perms::owner_read | perms::owner_write);
  const std::string before = ContentOf(first);
  EXPECT_TRUE(Ended(Race(3, "--record", log_), 1, "rank-0.log exists"));
  EXPECT_EQ(ContentOf(first), before);
  EXPECT_FALSE(std::filesystem::exists(log_ + "/rank-2.log"));
}

TEST_F(Folder, ThatDoesNotFitIsRefused) {
  ASSERT_TRUE(Ended(Race(2, "--record", log_), 0));
  EXPECT_TRUE(Ended(Race(3, "--replay", log_), 1, "is the log of 2 ranks, but this job has 3"));
  const Command alone = {
      {kTutti, "run", "--replay", log_, "--rank", "1", kRacer, transcripts_, "2"}};
  EXPECT_TRUE(Ended(RunCommand(alone), 1, "has no payloads"));
  const std::string other = NewFolder();
  ASSERT_TRUE(Ended(Race(2, "--record", other), 0));
  std::filesystem::rename(other + "/rank-1.log", log_ + "/rank-1.log");
  EXPECT_TRUE(Ended(Race(2, "--replay", log_), 1, "come from different runs"));
}

class Fixture : public Folder {};

// A released recording of `racer_api FOLDER 16` on three ranks. It never changes.
TEST_F(Fixture, StillReplays) {
  const std::string fixture = "tests/replay/format_2";
  const Command alone = {
      {kTutti, "run", "--replay", fixture, "--rank", "1", kRacer, transcripts_, "16"}};
  EXPECT_TRUE(Ended(RunCommand(alone), 0));
  EXPECT_EQ(ContentOf(transcripts_ + "/1"), ContentOf(fixture + "/transcript.txt"));
  const Outcome printed = RunCommand({{kTutti, "log", "--rank", "1", fixture}});
  EXPECT_TRUE(Ended(printed, 0));
  EXPECT_EQ(printed.out, ContentOf(fixture + "/events.txt"));
}

}  // namespace
}  // namespace tutti::test
