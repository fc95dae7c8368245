#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "absl/strings/str_split.h"
#include "bench/json.h"
#include "tests/support/launch.h"

namespace tutti::test {
namespace {

namespace fs = std::filesystem;
using core::Results;
using core::Row;

constexpr char kTuning[] = "TUTTI_TUNING=tests/bench/tuning-v1.toml";

Command Tutti(const std::string& arguments, std::vector<std::string> environment = {}) {
  return {absl::StrSplit(kTutti + (" " + arguments), ' '), std::move(environment), "",
          std::chrono::seconds(90)};
}

void ExpectEnd(const Command& command, int status, const std::string& text) {
  const Outcome outcome = RunCommand(command);
  EXPECT_EQ(outcome.status, status) << outcome;
  EXPECT_NE((status == 0 ? outcome.out : outcome.err).find(text), text.npos) << outcome;
}

Results Sweep(Command command) {
  const std::string path = testing::TempDir() + "sweep.json";
  fs::remove(path);
  command.words.insert(command.words.end(), {"--rounds", "1", "--json", path});
  ExpectEnd(command, 0, "median us");
  return core::ReadJson(path).value();
}

TEST(Bench, VerifiesEveryCollectiveInEveryForm) {
  const Results results = Sweep(Tutti("bench -n 3 -c each --form each -s 100 --data fresh"));
  EXPECT_EQ(results.rows.size(), core::kCollectiveCount * 3);
  for (const Row& row : results.rows) EXPECT_TRUE(row.tutti.correct && row.tutti.median_us > 0);
}

TEST(Bench, PlacesPartsOfAJobAndForcesChoices) {
  const Results results =
      Sweep(Tutti("bench -n 2,4 --placement each -c bcast -s 64k --data warm --memory shared "
                  "--algorithm linear",
                  {"TUTTI_NODE_MAP=0,0,1,1"}));
  std::set<std::pair<int, int>> shapes;
  for (const Row& row : results.rows) {
    if (row.is_default()) continue;
    EXPECT_STREQ(row.choice.algorithm->name, "linear");
    EXPECT_TRUE(row.tutti.overlap.has_value());
    EXPECT_TRUE(shapes.emplace(row.what.shape.ranks, row.what.shape.hosts).second);
  }
  EXPECT_EQ(shapes, (std::set<std::pair<int, int>>{{2, 1}, {2, 2}, {4, 2}}));
}

// The command and its plug-ins, laid out as an installation.
std::string Install() {
  const fs::path prefix = testing::TempDir() + "prefix";
  fs::create_directories(prefix / "bin");
  fs::create_directories(prefix / "lib");
  fs::copy_file(kTutti, prefix / "bin/tutti", fs::copy_options::skip_existing);
  fs::remove(prefix / "lib/tutti");
  fs::create_symlink(fs::absolute("bench"), prefix / "lib/tutti");
  return prefix / "bin/tutti";
}

void CompareWith(Launcher launcher, const std::string& family) {
  if (!IsInstalled(launcher) || !fs::exists("bench/libtutti_bench_" + family + ".so")) GTEST_SKIP();
  Command command = Tutti("bench -c each --form each -s 100 --data fresh --mpi " + family);
  command.words[0] = Install();
  const Results results = Sweep(Under(launcher, 2, command));
  EXPECT_NE(results.machine.mpi, "");
  for (const Row& row : results.rows) {
    // Some MPIs lack the persistent collectives, and some get their restarts wrong.
    if (row.what.form == core::CallForm::kPersistent) continue;
    // Several also mix up the two sides of a periodic axis of one or two ranks.
    EXPECT_TRUE(row.mpi && (row.mpi->correct || IsNeighborhood(row.what.collective)))
        << NameOf(row.what.collective);
  }
}

TEST(Bench, ComparesWithOpenMpi) { CompareWith(Launcher::kOpenMpi, "openmpi"); }
TEST(Bench, ComparesWithMpich) { CompareWith(Launcher::kMpich, "mpich"); }

TEST(Bench, RefusesBeforeItMeasures) {
  const std::string file = testing::TempDir() + "twice";
  ExpectEnd(Tutti("bench --html no/such/folder.html"), 2, "cannot write no/such/folder.html");
  ExpectEnd(Under(Launcher::kTutti, 2, Tutti("bench --csv tests")), 2, "is a folder");
  ExpectEnd(Tutti("bench --csv " + file + " --json " + file), 2, "the same file");
  EXPECT_FALSE(fs::exists(file));
  ExpectEnd(Tutti("bench -c bcast --algorithm direct"), 2, "linear");
  ExpectEnd(Tutti("bench -s 6"), 2, "multiple of 4");
  ExpectEnd(Tutti("bench -n 9 -c alltoall -s 1g"), 2, "the limit here");
  ExpectEnd(Tutti("bench --mpi libc.so.6"), 2, "neither");
  ExpectEnd(Under(Launcher::kTutti, 2, Tutti("bench -n 3")), 2, "more than the 2");
}

TEST(Bench, KeepsTheSweepWhenTheDiskIsFull) {
  const Outcome outcome = RunCommand(Tutti("bench -n 1 -s 8 --rounds 1 --json /dev/full"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.out.find("\"tutti-sweep\""), std::string::npos) << outcome;
}

TEST(Tuning, IsWrittenAndExplained) {
  const std::string file = testing::TempDir() + "tuning.toml";
  ExpectEnd(Tutti("tune tests/bench/sweep-v1.json -o " + file), 0, "");
  ExpectEnd(Tutti("topo --call barrier", {"TUTTI_TUNING=" + file}), 0, "built in");
  ExpectEnd(Tutti("topo -n 2 --call allreduce --size 64k", {kTuning}), 0, "tuning-v1.toml:4");
}

TEST(Tuning, ComesFromAnApplicationsRun) {
  ExpectEnd(Tutti("tune tests/bench/comparison-v1.json"), 0, "# From a comparison for ");
  ExpectEnd(Tutti("tune tests/bench/profile-v1.json"), 2, "--compare");
  EXPECT_EQ(Sweep(Tutti("bench --like tests/bench/profile-v1.json --data warm")).rows.size(), 3);
}

TEST(Summary, TakesAFolderAndLeavesOutWhatIsNoProfile) {
  const fs::path folder = testing::TempDir() + "jobs";
  fs::create_directory(folder);
  ExpectEnd(Tutti("summary " + folder.string()), 2, "holds no file");
  for (const char* name :
       {"profile-v1.json", "comparison-v1.json", "comparison-v2.json", "sweep-v1.json"}) {
    fs::copy(fs::path("tests/bench") / name, folder);
  }
  const std::string again = " " + (folder / "profile-v1.json").string();
  const std::string page = testing::TempDir() + "summary.html";
  ExpectEnd(Tutti("summary " + folder.string() + again + " --html " + page), 0,
            "summary of 3 runs");
  EXPECT_TRUE(fs::exists(page));
  EXPECT_NE(
      RunCommand(Tutti("summary " + folder.string())).err.find("sweep-v1.json: this is no profile"),
      std::string::npos);
  ExpectEnd(Tutti("summary " + folder.string() + " --html" + again), 2, "would overwrite");
  ExpectEnd(Tutti("tune " + folder.string()), 0, "# From the sweep of ");
}

TEST(Topo, DrawsTheLaunchersJobOnce) {
  const Outcome outcome =
      RunCommand(Under(Launcher::kTutti, 3, Tutti("topo", {"TUTTI_NODE_MAP=0,1,0"})));
  EXPECT_EQ(outcome.out, RunCommand(Tutti("topo", {"TUTTI_NODE_MAP=0,1,0"})).out) << outcome;
  EXPECT_TRUE(outcome.out.starts_with("network: ranks 0-2")) << outcome;
}

TEST(Tuning, MustBeTheSameOnAllRanks) {
  const auto job = [](const std::string& on_rank_1) {
    const std::string script = "[ $PMI_RANK = 0 ] || " + on_rank_1 + "; exec " + kTutti +
                               " bench -c allreduce -s 64k --data fresh --rounds 1";
    return Under(Launcher::kTutti, 2, {.words = {"sh", "-c", script}, .environment = {kTuning}});
  };
  const auto edited = [](const std::string& edit) {
    return "{ sed " + edit + " $TUTTI_TUNING >$TEST_TMPDIR/own; TUTTI_TUNING=$TEST_TMPDIR/own; }";
  };
  ExpectEnd(job(edited("s/64k/65536/")), 0, "halving_doubling");
  ExpectEnd(job(edited("s/64k/65k/")), 2, "ranks 0 and 1 differ");
  ExpectEnd(job("unset TUTTI_TUNING"), 2, "rank 1 has none");
  ExpectEnd(job("TUTTI_TUNING=absent"), 2, "rank 1: TUTTI_TUNING: cannot read absent");
}

}  // namespace
}  // namespace tutti::test
