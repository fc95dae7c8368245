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
