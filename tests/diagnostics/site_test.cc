// Tutti switched on for a whole site.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_join.h"
#include "tests/diagnostics/mpi_scenes.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

namespace fs = std::filesystem;

// `command` in a shell that has loaded the module of an installation with this site's file.
Command WithModule(const std::string& prefix, const std::string& site_file, Command command) {
  fs::remove_all(prefix);
  for (const char* folder : {"/etc", "/lib", "/share/modulefiles/tutti"})
    fs::create_directories(prefix + folder);
  fs::create_symlink(fs::absolute("mpi"), prefix + "/lib/tutti");
  fs::copy_file("packaging/modulefile", prefix + "/share/modulefiles/tutti/1");
  std::ofstream(prefix + "/etc/tutti.conf") << site_file;
  command.words = {"bash", "-c",
                   "eval \"$(modulecmd bash load tutti)\" && " + absl::StrJoin(command.words, " ")};
  command.environment.push_back("MODULEPATH=" + prefix + "/share/modulefiles");
  return command;
}

TEST_P(MpiScenes, TheModuleServesAPlainMpirunUnlessItIsSwitchedOff) {
  const auto run = [](const std::string& site_file, std::vector<std::string> environment) {
    return RunCommand(
        WithModule(Scratch("prefix"), "TUTTI_STATS=on\n" + site_file,
                   Under(GetParam(), 2, {{Program(), "mixed"}, std::move(environment)})));
  };
  EXPECT_TRUE(Printed(run("", {}), 0, "MPI_Allreduce engine=400 host=0"));
  EXPECT_TRUE(
      Printed(run("TUTTI_ENABLE=off", {"TUTTI_ENABLE=on"}), 0, "MPI_Allreduce engine=400 host=0"));
  for (const Outcome& off : {run("", {"TUTTI_ENABLE=off"}), run("TUTTI_ENABLE=off", {})}) {
    EXPECT_TRUE(Printed(off, 0, "passed"));
    EXPECT_TRUE(Printed(off, 0, "tutti:", 0));
  }
}

constexpr char kLeaving[] = "tutti: leaving this job to the host MPI: ";

std::string SiteFileWith(const std::string& text, const std::string& name = "site.conf") {
  const std::string path = testing::TempDir() + name;
  std::ofstream(path) << text;
  return path;
}

testing::AssertionResult RanOnItsMpi(const Outcome& outcome, const std::string& cause) {
  if (!Printed(outcome, 0, "passed") || !Printed(outcome, 0, " engine=", 0) ||
      !Printed(outcome, 0, kLeaving) || Count(outcome.err, cause) == 0) {
    return testing::AssertionFailure() << "expected: " << cause << "; " << outcome;
  }
  return testing::AssertionSuccess();
}

// A line, and a part of what is said about it.
const std::pair<std::string, std::string> kFaultsOfAnyJob[] = {
    {"TUTTI_WATCHDOG=15m", "TUTTI_WATCHDOG=15m is not valid"},
    {"TUTTI_TUNING=/not/mounted.toml", "cannot read /not/mounted.toml"},
    {"TUTTI_TUNING=/etc/passwd", "/etc/passwd:1"},
    {"TUTTI_PROFILE_JSON=/no/folder/{job}.json", "cannot write /no/folder/"},
    {"TUTTI_TRACE=/dev/null/timelines", "TUTTI_TRACE: cannot write"},
    {"TUTTI_PROGRESS_CPU=1000", "TUTTI_PROGRESS_CPU=1000 is no CPU"},
    {"TUTTI_TOPOLOGY=nonsense", "TUTTI_TOPOLOGY: "}};

TEST_P(MpiScenes, AFaultEndsTheJobOnlyIfItIsTheUsers) {
  std::vector faults(std::begin(kFaultsOfAnyJob), std::end(kFaultsOfAnyJob));
  faults.insert(faults.end(), {{"TUTTI_NODE_MAP=0", "TUTTI_NODE_MAP needs"},
                               {"TUTTI_RECORD=/dev/null/log", "cannot make the log folder"}});
  // Each MPI takes half of them.
  for (size_t i = GetParam() == Launcher::kMpich ? 1 : 0; i < faults.size(); i += 2) {
    const auto& [line, cause] = faults[i];
    const std::string site = "TUTTI_SITE_FILE=" + SiteFileWith("TUTTI_STATS=on\n" + line);
    EXPECT_TRUE(RanOnItsMpi(RunCommand(Job({}, "mixed", {site})), cause));
    const Outcome own = RunCommand(Job({}, "mixed", {site, line}));
    EXPECT_TRUE(own.status != 0 && !own.timed_out && Count(own.err, cause) >= 1) << own;
  }
}

TEST_P(MpiScenes, UnderTheModuleTheSitesFaultLeavesTheJobRunning) {
  const auto run = [](const std::string& site_file, std::vector<std::string> environment) {
    return RunCommand(
        WithModule(Scratch("prefix"), site_file,
                   Under(GetParam(), 2, {{Program(), "mixed"}, std::move(environment)})));
  };
  EXPECT_TRUE(RanOnItsMpi(run("TUTTI_STATS=on\nnot a setting", {}), "tutti.conf:2: expected"));
  const Outcome own = run("", {"TUTTI_WATCHDOG=15m"});
  EXPECT_TRUE(own.status != 0 && Count(own.err, "TUTTI_WATCHDOG=15m is not valid") == 1) << own;
}

TEST_P(MpiScenes, AFaultOfOneHostLeavesTheJobRunning) {
  const std::string rules = SiteFileWith(
      "version = 1\n[[rule]]\ncollective = 'bcast'\nalgorithm = 'chain'", "rules.toml");
  SiteFileWith("TUTTI_STATS=on", "host0");
  const std::pair<std::string, std::string> cases[] = {
      {"TUTTI_WATCHDOG=15m", "rank 1: "},
      {"TUTTI_WATCHDOG=900", "rank 1 has TUTTI_WATCHDOG=900"},
      {"TUTTI_TUNING=" + rules, "rank 1 has rules"},
      {"TUTTI_TRACE=/dev/null/timelines", "rank 1: TUTTI_TRACE"},
      {"TUTTI_SKIP_PROGRAMS=*", "is listed in TUTTI_SKIP_PROGRAMS"}};
  for (size_t i = GetParam() == Launcher::kMpich ? 1 : 0; i < std::size(cases); i += 2) {
    SiteFileWith(cases[i].first, "host1");
    const std::string script = "TUTTI_SITE_FILE=" + testing::TempDir() +
                               "host${PMIX_RANK:-$PMI_RANK} exec $0 exec $1 mixed";
    EXPECT_TRUE(
        RanOnItsMpi(RunCommand(Under(GetParam(), 2, {{"sh", "-c", script, kTutti, Program()}})),
                    cases[i].second));
  }
}

TEST_P(MpiScenes, TheSiteChoosesProgramsAndWhatUsersSee) {
  if (GetParam() != Launcher::kMpich) GTEST_SKIP() << "one MPI will do";
  const auto run = [](const std::string& text, std::vector<std::string> flags = {}) {
    return RunCommand(Job(std::move(flags), "mixed",
                          {"TUTTI_SITE_FILE=" + SiteFileWith("TUTTI_STATS=on\n" + text)}));
  };
  for (const char* text : {"TUTTI_PROGRAMS=lmp, mpi_scenes_*", "TUTTI_PROGRAMS=*/diagnostics/*",
                           "TUTTI_SKIP_PROGRAMS=mpi_scenes *diagnostics*"}) {
    EXPECT_TRUE(Printed(run(text), 0, "MPI_Allreduce engine=400 host=0"));
  }
  const std::string profile = Scratch("quiet.json");
  for (const std::string& text :
       std::vector<std::string>{"TUTTI_PROGRAMS=lmp", "TUTTI_PROGRAMS=*\nTUTTI_SKIP_PROGRAMS=mpi_*",
                                "TUTTI_WATCHDOG=15m\nTUTTI_TYPO=1\nTUTTI_QUIET=on",
                                "TUTTI_STATS=off\nTUTTI_QUIET=on\nTUTTI_PROFILE_JSON=" + profile}) {
    const Outcome outcome = run(text);
    EXPECT_TRUE(Printed(outcome, 0, "passed"));
    EXPECT_TRUE(Printed(outcome, 0, "tutti:", 0));
  }
  EXPECT_TRUE(fs::exists(profile));
  EXPECT_TRUE(RanOnItsMpi(run("TUTTI_PROGRAMS=lmp\nTUTTI_QUIET=on", {"--compare"}),
                          "is not listed in TUTTI_PROGRAMS"));
}

TEST_P(MpiScenes, AQuietSiteIsQuietWithoutAnAdapterToo) {
  if (GetParam() != Launcher::kMpich) GTEST_SKIP() << "one MPI will do";
  const std::string alone = testing::TempDir() + "libtutti_preload.so";
  fs::copy_file("mpi/libtutti_preload.so", alone, fs::copy_options::skip_existing);
  for (const bool quiet : {false, true}) {
    const std::string site = SiteFileWith(quiet ? "nonsense\r\nexport tutti_quiet='on'" : "");
    const Command job = {{"env", "LD_PRELOAD=" + alone, Program(), "mixed"},
                         {"TUTTI_SITE_FILE=" + site}};
    EXPECT_TRUE(Printed(RunCommand(Under(GetParam(), 2, job)), 0, kLeaving, quiet ? 0 : 1));
  }
}

TEST(Site, AProgramWithoutMpiDoesWithoutAFaultyFile) {
  for (const auto& [line, cause] : kFaultsOfAnyJob) {
    const Outcome outcome = RunCommand(Under(
        Launcher::kTutti, 3, {{"examples/allreduce"}, {"TUTTI_SITE_FILE=" + SiteFileWith(line)}}));
    EXPECT_TRUE(Printed(outcome, 0, "1 + ... + 3 = 6"));
    EXPECT_TRUE(Printed(outcome, 0, "tutti: ignoring the site's file: "));
    EXPECT_TRUE(Printed(outcome, 0, cause));
  }
}

TEST(Site, ConfigFindsEveryFault) {
  const auto check = [](const std::string& text) {
    return RunCommand({{kTutti, "config"}, {"TUTTI_SITE_FILE=" + SiteFileWith(text)}});
  };
  for (const auto& [line, cause] : kFaultsOfAnyJob) {
    const Outcome outcome = check("nonsense\n" + line);
    EXPECT_TRUE(Printed(outcome, 2, "site.conf:1: expected"));
    EXPECT_EQ(Count(outcome.err, cause), 1) << outcome;
  }
  const std::string folder = testing::TempDir() + "closed";
  fs::create_directory(folder);
  EXPECT_TRUE(Printed(check("TUTTI_TRACE=" + folder + "/{job}"), 0,
                      "warning: not every user may write in " + folder + "\n"));
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_P(MpiScenes, UnderTheModuleABenchmarkTimesTheRealMpi) {
  const Command bench = {{kTutti, "bench", "--mpi", Family(), "-s", "8", "--rounds", "1"}};
  const Outcome outcome =
      RunCommand(WithModule(Scratch("prefix"), "TUTTI_STATS=on", Under(GetParam(), 2, bench)));
  EXPECT_TRUE(Printed(outcome, 0, "MPI us", 4));
  EXPECT_TRUE(Printed(outcome, 0, " engine=", 0));
}

TEST(Module, LeavesOtherProgramsAlone) {
  const Outcome outcome = RunCommand(WithModule(testing::TempDir() + "prefix", "not valid",
                                                {{"echo", "$LD_PRELOAD", "|", "cat"}}));
  EXPECT_TRUE(Printed(outcome, 0, "libtutti_preload.so"));
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace tutti::test
