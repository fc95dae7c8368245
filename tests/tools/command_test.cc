#include <filesystem>

#include "base/settings.h"
#include "tests/support/launch.h"
#include "tests/tools/expect.h"

namespace tutti::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Outcome Tutti(Words words, Words environment = {}) {
  words.insert(words.begin(), kTutti);
  return RunCommand({.words = words, .environment = environment});
}

// An installation's bin/tutti, with the C library's libm standing in for these runtime files.
std::string InstallIn(const std::string& name, const Words& runtime_files) {
  const fs::path prefix = fs::canonical(testing::TempDir()) / name;
  fs::create_directories(prefix / "bin");
  fs::create_directories(prefix / "lib/tutti");
  fs::copy_file(kTutti, prefix / "bin/tutti");
  const std::string libm =
      SortedLines(RunCommand({{"sh", "-c", "grep -o '/.*/libm\\.so.*' /proc/$PPID/maps"}}).out)
          .at(0);
  for (const std::string& file : runtime_files) fs::copy_file(libm, prefix / "lib/tutti" / file);
  return prefix / "bin/tutti";
}

TEST(Command, RefusesWrongUseByName) {
  const std::pair<Words, std::string> cases[] = {
      {{}, "Usage:"},
      {{"dance"}, "no command dance; give one of run, exec"},
      {{"run", "true"}, "-n N"},
      {{"run", "-n", "2"}, "name the program"},
      {{"run", "-n"}, "--ranks"},
      {{"run", "-n", "0", "true"}, "\"0\" is not a number from 1 to"},
      {{"run", "-n", "two", "true"}, "\"two\" is not a number"},
      {{"run", "-n", "99999999999", "true"}, "is not a number from 1 to"},
      {{"run", "-n", "2", "--fast", "true"}, "no option --fast"},
      {{"run", "-n", "2", "--record", "", "true"}, "--record: the value is empty"},
      {{"exec"}, "name the program"},
      {{"exec", "--payloads", "true"}, "--payloads needs --record"},
      {{"exec", "--rank", "1", "true"}, "--rank needs --replay"},
      {{"exec", "--record", "a", "--replay", "b", "true"}, "only one of"},
      {{"config", "extra"}, "extra"},
  };
  for (const auto& [words, message] : cases) {
    const Outcome outcome = Tutti(words);
    EXPECT_TRUE(Ended(outcome, 2, message));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(Command, RefusesABadSettingBeforeItStartsAnything) {
  for (const Words& words :
       {Words{"run", "-n", "1", "true"}, {"exec", "true"}, {"config"}, {"topo"}}) {
    EXPECT_TRUE(Ended(Tutti(words, {"TUTTI_RDMA=maybe"}), 2, "TUTTI_RDMA=maybe is not valid"));
  }
}

TEST(Command, GivesExamplesForEverySubcommandThatItLists) {
  const std::string help = Tutti({"--help"}).out;
  const Words sections = absl::StrSplit(help, absl::ByString("\n\n"));
  const Words commands = SortedLines(sections.at(1).substr(sections[1].find('\n')));
  EXPECT_GE(commands.size(), 3) << help;
  for (const std::string& line : commands) {
    const std::string name = line.substr(2, line.find(' ', 2) - 2);
    const Outcome outcome = Tutti({name, "--help"});
    EXPECT_TRUE(Ended(outcome, 0));
    EXPECT_PRED2(Contains, outcome.out, "Examples:\n  ");
    EXPECT_EQ(Tutti({"help", name}).out, outcome.out);
  }
}

TEST(Command, FailsIfItCannotWriteItsOutput) {
  const Command command = {{"sh", "-c", "$0 config >/dev/full", kTutti}};
  EXPECT_TRUE(Ended(RunCommand(command), 1, "cannot write"));
}

TEST(Command, TurnsFlagsIntoSettings) {
  const std::string log = fs::current_path() / "log";
  EXPECT_EQ(Tutti({"run", "-n", "1", "--check", "--record", "log", "--payloads", "printenv",
                   "TUTTI_CHECK", "TUTTI_RECORD", "TUTTI_RECORD_PAYLOADS"})
                .out,
            "on\n" + log + "\non\n");
  EXPECT_EQ(Tutti({"run", "-n", "4", "--replay", "log", "--rank", "2", "printenv", "TUTTI_REPLAY",
                   "TUTTI_REPLAY_RANK", "PMI_SIZE"})
                .out,
            log + "\n2\n1\n");
}

TEST(Config, ListsEverySettingWithoutColourInAPipe) {
  const Outcome outcome = Tutti({"config"}, {"TUTTI_WATCHDOG=12", "TUTTI_TYPO=1", "TERM=xterm"});
  EXPECT_TRUE(Ended(outcome, 0, "TUTTI_TYPO is no setting"));
  for (const core::SettingSpec& spec : core::SettingSpecs()) {
    EXPECT_PRED2(Contains, outcome.out, spec.name + std::string("="));
    EXPECT_PRED2(Contains, outcome.out, spec.meaning);
  }
  EXPECT_PRED2(Contains, outcome.out, "\nTUTTI_WATCHDOG=12\n");
  EXPECT_FALSE(Contains(outcome.out, "\033"));
}

TEST(Topo, DrawsRealAndPretendHosts) {
  EXPECT_PRED2(Contains, Tutti({"topo"}).out, "rank");
  EXPECT_PRED2(Contains, Tutti({"topo", "-n", "5"}).out, "ranks 0-4\n");
  const std::string hosts = Tutti({"topo"}, {"TUTTI_NODE_MAP=0,1,1,0"}).out;
  EXPECT_PRED2(Contains, hosts, "network: ranks 0-3\n");
  EXPECT_PRED2(Contains, hosts, "ranks 1-2\n");
  const std::string packages = Tutti({"topo"}, {"TUTTI_TOPOLOGY=package:2 core:3 pu:1"}).out;
  EXPECT_PRED2(Contains, packages, "ranks 3-5\n");
}

TEST(Topo, RefusesALayoutThatCannotBe) {
  const auto draw = [](const std::string& machine) {
    return Tutti({"topo"}, {"TUTTI_TOPOLOGY=" + machine}).out;
  };
  EXPECT_PRED2(Contains, draw("numa:2 l3:1 core:2 pu:1"), "- numa 1, cache 1: ranks 2-3\n");
  EXPECT_PRED2(Contains, draw("numa:2 l3:2 core:2 pu:1"), "- cache 1: ranks 2-3\n");
  EXPECT_TRUE(Ended(Tutti({"topo", "-n", "3"}, {"TUTTI_NODE_MAP=0,1"}), 2, "TUTTI_NODE_MAP"));
  EXPECT_TRUE(Ended(Tutti({"topo"}, {"TUTTI_TOPOLOGY=nonsense"}), 2, "TUTTI_TOPOLOGY"));
}

TEST(Exec, PreloadsTheStubOfItsOwnInstallation) {
  for (const std::string name : {"plain", "with space"}) {
    const fs::path command = InstallIn(name, {"libtutti_preload.so"});
    const fs::path link = testing::TempDir() + name + "-link";
    fs::create_symlink(command, link);
    const Outcome outcome = RunCommand({{link, "exec", "cat", "/proc/self/maps"}});
    EXPECT_TRUE(Ended(outcome, 0));
    EXPECT_PRED2(Contains, outcome.out, name + "/lib/tutti/libtutti_preload.so");
  }
}

TEST(Exec, KeepsOtherPreloadsAndTheProgramsStatus) {
  const std::string command = InstallIn("status", {"libtutti_preload.so", "libtutti_heap.so"});
  const Outcome outcome = RunCommand(
      {.words = {command, "exec", "--shared-heap", "sh", "-c",
                 "echo $LD_PRELOAD $TUTTI_SHARED_HEAP; exit 5"},
       .environment = {"LD_PRELOAD=libc.so.6", "ASAN_OPTIONS=verify_asan_link_order=0"}});
  EXPECT_TRUE(Ended(outcome, 5));
  EXPECT_PRED2(Contains, outcome.out, "/libtutti_preload.so:libc.so.6 on\n");
  EXPECT_TRUE(Ended(RunCommand({{command, "exec", "no-such-program"}}), 127, "no-such-program"));
  EXPECT_TRUE(Ended(RunCommand({{command, "exec", "/dev/null"}}), 126, "/dev/null"));
}

TEST(Exec, NeverRunsTheProgramWithoutTheStub) {
  EXPECT_TRUE(Ended(RunCommand({{InstallIn("bare", {}), "exec", "true"}}), 1, "is missing"));
  const std::string command = InstallIn("a:b", {"libtutti_preload.so"});
  EXPECT_TRUE(Ended(RunCommand({{command, "exec", "true"}}), 1, "without colons"));
}

TEST(Version, NamesTheLibrariesAndTheAdaptersFound) {
  const Outcome outcome = RunCommand({{InstallIn("mpich", {"libtutti_mpich.so"}), "--version"}});
  EXPECT_TRUE(Ended(outcome, 0));
  for (const char* part : {"\nUCX 1.", "\nhwloc ", "\nMPI adapters: MPICH\n"}) {
    EXPECT_PRED2(Contains, outcome.out, part);
  }
}

}  // namespace
}  // namespace tutti::test
