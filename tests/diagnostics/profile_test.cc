// --profile, --compare and the rules that give calls back to the native MPI.
#include <gtest/gtest.h>

#include <fstream>

#include "base/read_file.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/profile/summary.h"
#include "tests/diagnostics/mpi_scenes.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

using core::Collective;

core::CallRow RowOf(const core::Profile& profile, Collective collective) {
  for (const core::CallRow row : profile.rows) {
    if (row.first.kind.collective == collective) return row;
  }
  ADD_FAILURE() << "no row for " << NameOf(collective);
  return {};
}

TEST_P(MpiScenes, AProfileNamesTheLateRankAndPutsThatTimeUnderWaiting) {
  for (const std::string hosts : {"0,0", "0,1"}) {
    const Outcome outcome = RunCommand(
        Job({"--profile-json", Scratch("late.json"), "--profile-html", Scratch("late.html")},
            "late", {"TUTTI_NODE_MAP=" + hosts}));
    ASSERT_TRUE(Printed(outcome, 0, "tutti: profile of mpi_scenes_"));
    EXPECT_TRUE(Printed(outcome, 0, "waiting for a late rank: 1 ("));
    const core::Profile profile = core::ReadProfile(Scratch("late.json")).value();
    EXPECT_EQ(profile.network, hosts == "0,1" ? "ucx" : "");
    EXPECT_EQ(profile.rows.size(), 3);
    const auto [key, sums] = RowOf(profile, Collective::kAllreduce);
    EXPECT_EQ(std::tuple(key.communicator, key.kind.max_bytes, sums.calls),
              std::tuple("MPI_COMM_WORLD", 4, 2 * 20));
    EXPECT_GT(sums.waiting_seconds, 0.3);
    EXPECT_LE(sums.waiting_seconds, sums.seconds);
    EXPECT_EQ(sums.late.Ranked().at(0).rank, 1);
    EXPECT_EQ(sums.hidden_seconds, 0);
    EXPECT_GT(RowOf(profile, Collective::kBcast).second.hidden_seconds, 0);
    EXPECT_EQ(Count(core::ReadSmallFile(Scratch("late.html")).value(), "<div>rank 1</div>"), 1);
  }
}

TEST_P(MpiScenes, AProfileStaysBoundedAndLosesNoCall) {
  ASSERT_TRUE(
      Printed(RunCommand(Job({"--profile-json", Scratch("many.json")}, "many")), 0, "passed"));
  const core::Profile profile = core::ReadProfile(Scratch("many.json")).value();
  EXPECT_LE(profile.rows.size(), core::Profile::kMaxRows + 1);
  uint64_t calls = 0;
  for (const auto& [key, tally] : profile.rows) calls += tally.calls;
  EXPECT_EQ(calls, 2 * 2 * 1200);
}

TEST_P(MpiScenes, AJobThatIsKilledLeavesTheProfileOfAllItsRanks) {
  const bool is_open_mpi = GetParam() == Launcher::kOpenMpi;
  const int ranks = is_open_mpi ? 4 : 2;
  const std::string file = Scratch("killed.json");
  const Outcome outcome =
      RunCommand(Job({"--profile-json", file}, "killed",
                     {is_open_mpi ? "TUTTI_NODE_MAP=0,0,1,1" : "TUTTI_NODE_MAP"}, ranks));
  ASSERT_TRUE(outcome.status != 0 && !outcome.timed_out) << outcome;
  const core::Profile profile = core::ReadProfile(file).value();
  EXPECT_TRUE(Heading(profile).ends_with("of an unfinished run"));
  EXPECT_GE(profile.run_seconds, ranks);
  const core::CallTally sums = RowOf(profile, Collective::kAllreduce).second;
  EXPECT_EQ(sums.members, ranks);
  EXPECT_TRUE(sums.waiting_seconds <= sums.seconds && sums.seconds <= profile.run_seconds);
  EXPECT_EQ(sums.late.Ranked().at(0).rank, ranks - 1);
}

TEST_P(MpiScenes, AJobThatIsKilledLeavesItsComparison) {
  const std::string file = Scratch("killed-comparison.json");
  const Outcome outcome = RunCommand(Job({"--compare", "--profile-json", file}, "killed"));
  ASSERT_TRUE(outcome.status != 0 && !outcome.timed_out) << outcome;
  const core::Profile profile = core::ReadProfile(file).value();
  EXPECT_FALSE(profile.finished);
  EXPECT_EQ(profile.comparison.begin()->second.members, 2);
  EXPECT_FALSE(profile.stretches.pairs.empty());
}

TEST_P(MpiScenes, AProfileThatCannotBeWrittenEndsTheJobAtItsStart) {
  const Outcome outcome = RunCommand(Job({"--profile-html", "no/such/folder.html"}, "mixed"));
  EXPECT_NE(outcome.status, 0);
  EXPECT_EQ(Count(outcome.err, "the profile: cannot write "), 1) << outcome;
}

TEST_P(MpiScenes, AComparisonGivesEachLibraryItsShare) {
  const Outcome outcome = RunCommand(
      Job({"--compare", "--profile-json", Scratch("both.json")}, "mixed", {"TUTTI_STATS=1"}));
  ASSERT_TRUE(Printed(outcome, 0, "passed"));
  EXPECT_TRUE(Printed(outcome, 0, "may have rounded either way"));
  EXPECT_TRUE(Printed(outcome, 0, "% of the run"));
  const core::Profile profile = core::ReadProfile(Scratch("both.json")).value();
  ASSERT_EQ(profile.comparison.size(), 2);
  for (const auto& [kind, tally] : profile.comparison) {
    EXPECT_EQ(tally.tutti.calls + tally.native.calls, 2 * 400);
    EXPECT_NEAR(tally.tutti.calls, tally.native.calls, 2 * 32);
    EXPECT_TRUE(tally.measured == 2 && tally.tutti.mean_seconds > 0 &&
                tally.native.error_seconds > 0);
    EXPECT_TRUE(
        Printed(outcome, 0,
                std::string(kind.collective == Collective::kBcast ? "Ibcast" : "Allreduce") +
                    " engine=" + std::to_string(tally.tutti.calls / 2) +
                    " host=" + std::to_string(tally.native.calls / 2)));
  }
}

// These programs' time is sleep. The margins are wide, for a busy machine.
TEST_P(MpiScenes, AVerdictFindsTheTrueGain) {
  if (GetParam() != Launcher::kOpenMpi) GTEST_SKIP() << "the gains are known for Open MPI";
  for (const auto& [scene, ranks, seconds] :
       {std::tuple("shifted", 2, 0), {"overlap", 2, 1}, {"eager", 3, -1}}) {
    const Outcome outcome =
        RunCommand(Job({"--compare", "--profile-json", Scratch("gain.json")}, scene,
                       {seconds < 0 ? "TUTTI_CHECK=on" : "TUTTI_CHECK=off"}, ranks));
    ASSERT_TRUE(Printed(outcome, 0, "passed"));
    const core::Gain gain =
        GainOf(core::ReadProfile(Scratch("gain.json")).value().stretches).value();
    // Other load adds to the waits, and so to a gain or a loss.
    const double margin = 0.3 + 3 * gain.noise / ranks;
    EXPECT_TRUE(seconds == 0 ? std::abs(gain.seconds) / ranks < margin
                             : seconds * gain.seconds / ranks > 1 - margin)
        << outcome;
  }
}

TEST_P(MpiScenes, AComparisonKeepsRanksTogetherThatOrderCallsDifferently) {
  const Outcome outcome = RunCommand(
      Job({"--compare"}, "straddle", {"TUTTI_STATS=1"}, GetParam() == Launcher::kOpenMpi ? 4 : 2));
  EXPECT_TRUE(Printed(outcome, 0, "passed"));
  EXPECT_EQ(Count(outcome.err, " host=0\n"), Count(outcome.err, "tutti: MPI_Comm_")) << outcome;
}

TEST_P(MpiScenes, ManyJobsCanWriteToOneFolder) {
  const std::string folder = Scratch("site");
  std::filesystem::create_directory(folder);
  for (int run = 0; run < 2; ++run) {
    const Outcome outcome = RunCommand(
        Job({}, "mixed",
            {"SLURM_JOB_ID=77", "TUTTI_PROFILE_JSON=" + folder + "/{job}-{program}-{pid}.json",
             "TUTTI_TRACE=" + Scratch("timeline-{job}")}));
    EXPECT_TRUE(
        Printed(outcome, 0, Family() == "mpich" ? " on MPICH Version: " : " on Open MPI v"));
  }
  EXPECT_TRUE(std::filesystem::exists(Scratch("timeline-77/rank-1.json")));
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    ++files;
    EXPECT_TRUE(entry.path().filename().string().starts_with("77-mpi_scenes_" + Family() + "-"));
    const core::Profile profile = core::ReadProfile(entry.path()).value();
    EXPECT_FALSE(profile.date.empty() || profile.tutti_version.empty() ||
                 profile.native_mpi.empty());
  }
  EXPECT_EQ(files, 2);
}

TEST_P(MpiScenes, ARuleGivesCallsToTheNativeMpi) {
  std::ofstream(Scratch("native.toml"))
      << "version = 1\n"
         "[[rule]]\ncollective = 'bcast'\nmax_size = '1k'\nalgorithm = 'Native'\n"
         "[[rule]]\ncollective = 'allreduce'\nmin_size = 5\nalgorithm = 'native'\n"
         "[[rule]]\ncollective = 'bcast'\nmax_size = 64\nalgorithm = 'chain'\n";
  const Outcome outcome =
      RunCommand(Job({}, "mixed", {"TUTTI_STATS=1", "TUTTI_TUNING=" + Scratch("native.toml")}));
  EXPECT_TRUE(Printed(outcome, 0, "MPI_Ibcast engine=0 host=400"));
  EXPECT_TRUE(Printed(outcome, 0, "MPI_Allreduce engine=400 host=0"));
  EXPECT_TRUE(
      Printed(outcome, 0, "native.toml:10 is shadowed by the one at " + Scratch("native.toml:2")));
}

TEST(Profile, CoversAProgramWithoutMpi) {
  EXPECT_TRUE(Printed(RunCommand(Under(Launcher::kTutti, 3, {{"--profile", "examples/allreduce"}})),
                      0, "tutti: profile of allreduce: 3 ranks on 1 host"));
}

INSTANTIATE_TEST_SUITE_P(, MpiScenes, testing::Values(Launcher::kOpenMpi, Launcher::kMpich));

}  // namespace
}  // namespace tutti::test
