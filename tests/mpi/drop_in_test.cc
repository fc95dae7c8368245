// Runs MPI programs under `tutti exec`. They check their results; this checks who served them.

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/launch.h"

namespace tutti::test {
namespace {

using Words = std::vector<std::string>;

struct Host {
  std::string name;
  Launcher launcher;
  int ranks;  // MPICH 4 never yields its core.
};

void PrintTo(const Host& host, std::ostream* stream) { *stream << host.name; }

bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

size_t Occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

testing::AssertionResult Passed(const Outcome& outcome, const Words& lines) {
  if (outcome.status != 0 || outcome.timed_out || !Contains(outcome.out, "passed\n")) {
    return testing::AssertionFailure() << outcome;
  }
  for (const std::string& line : lines) {
    if (Occurrences(outcome.err, "tutti: " + line) != 1) {
      return testing::AssertionFailure() << "expected once: " << line << "\n" << outcome;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult PassedOnEngine(const Outcome& outcome, const Words& lines) {
  if (Occurrences(outcome.err, " host=") != Occurrences(outcome.err, " host=0\n")) {
    return testing::AssertionFailure() << "the host served a call\n" << outcome;
  }
  return Passed(outcome, lines);
}

testing::AssertionResult FailedWith(const Outcome& outcome, const std::string& message) {
  if (outcome.status != 0 && !outcome.timed_out && Contains(outcome.err, message)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

class DropIn : public testing::TestWithParam<Host> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(Program())) GTEST_SKIP() << "this host is not installed";
  }

  static std::string Program() { return "tests/mpi/program_" + GetParam().name; }

  static Outcome Run(Words words, Words environment = {}, int ranks = 2) {
    words.insert(words.begin(), {kTutti, "exec"});
    environment.emplace_back("TUTTI_STATS=1");
    return RunCommand(Under(GetParam().launcher, ranks, {words, environment}));
  }

  // Compiles a shared library from one line of C.
  static std::string Library(const std::string& name, const std::string& source) {
    const std::string path = testing::TempDir() + "/" + name;
    const Outcome outcome =
        RunCommand({.words = {"cc", "-shared", "-fPIC", "-xc", "-", "-o", path}, .input = source});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return path;
  }
};

TEST_P(DropIn, ServesEveryCase) {
  EXPECT_TRUE(
      PassedOnEngine(Run({Program()}, {}, GetParam().ranks),
                     {"MPI_Alltoallw engine=", "MPI_Iexscan engine=", "MPI_Comm_idup engine="}));
}

TEST_P(DropIn, ServesEveryCaseAcrossHostsWithoutTheBackgroundThread) {
  EXPECT_TRUE(PassedOnEngine(Run({Program()}, {"TUTTI_NODE_MAP=0,1", "TUTTI_PROGRESS_THREAD=off"}),
                             {"MPI_Iallreduce engine="}));
}

TEST_P(DropIn, ServesThreads) {
  EXPECT_TRUE(PassedOnEngine(Run({Program(), "threads:"}), {"MPI_Iallreduce engine=60 host=0\n"}));
}

TEST_P(DropIn, CountsWhatGoesToTheHost) {
  EXPECT_TRUE(Passed(Run({Program(), "host:"}),
                     {"MPI_Iallreduce engine=0 host=1\n", "MPI_Allreduce engine=1 host=1\n",
                      "MPI_Neighbor_allgather engine=0 host=1\n"}));
}

TEST_P(DropIn, NamesAFatalArgument) {
  EXPECT_TRUE(FailedWith(Run({Program(), "fatal:count"}), "tutti: MPI_Bcast: a count is -3"));
}

TEST_P(DropIn, EndsAJobThatBypassesIt) {
  EXPECT_TRUE(FailedWith(Run({Program(), "fatal:bypass"}), "reached the host MPI"));
}

TEST_P(DropIn, WarnsIfTheHostIgnoresTheLauncher) {
  const Outcome outcome =
      RunCommand({.words = {kTutti, "run", "-n", "2", kTutti, "exec", Program(), "fatal:count"}});
  EXPECT_EQ(Contains(outcome.err, "runs each as a job of its own"), GetParam().name == "openmpi")
      << outcome;
}

TEST_P(DropIn, EndsAJobWithABadSetting) {
  EXPECT_TRUE(FailedWith(Run({"env", "TUTTI_RDMA=maybe", Program()}), "TUTTI_RDMA"));
}

TEST_P(DropIn, StepsAsideWhenOneRankHasAGpuRuntime) {
  const std::string on_rank_one = "[ ${PMIX_RANK:-$PMI_RANK} = 1 ] && LD_PRELOAD=$LD_PRELOAD:" +
                                  Library("libcudart.so.12", "int unused;") + "; exec " +
                                  Program() + " constructors";
  const Outcome outcome = Run({"sh", "-c", on_rank_one});
  EXPECT_TRUE(Passed(outcome, {"leaving this job to the host MPI: on rank 1, libcudart.so.12"}));
  EXPECT_FALSE(Contains(outcome.err, "engine="));
  EXPECT_TRUE(PassedOnEngine(Run({"sh", "-c", on_rank_one}, {"TUTTI_ALLOW_GPU=1"}),
                             {"MPI_Allgather engine="}));
}

TEST_P(DropIn, StepsAsideForAToolInFrontOfIt) {
  const std::string tool = Library(
      "libtool.so",
      "int PMPI_Wait(void*, void*); int MPI_Wait(void* r, void* s) { return PMPI_Wait(r, s); }");
  const std::string script =
      "LD_PRELOAD=" + tool + ":$LD_PRELOAD exec " + Program() + " constructors";
  EXPECT_TRUE(Passed(Run({"sh", "-c", script}), {"leaving this job to the host MPI: on rank 0"}));
}

TEST_P(DropIn, ServesEachFortranBinding) {
  for (const std::string binding : {"MPIF_H", "USE_MPI", "USE_MPI_F08"}) {
    const std::string program = testing::TempDir() + "/" + GetParam().name + binding;
    const Outcome built = RunCommand(
        {.words = {"mpif90." + GetParam().name, "-D" + binding, "-w", "-fallow-argument-mismatch",
                   "-J", testing::TempDir(), "tests/mpi/bindings.F90", "-o", program}});
    ASSERT_EQ(built.status, 0) << built;
    EXPECT_TRUE(
        PassedOnEngine(Run({program}), {"MPI_Iallreduce engine=1", "MPI_Ibarrier engine=1",
                                        "MPI_Allreduce engine=3", "MPI_Comm_idup engine=2"}))
        << binding;
  }
}

TEST_P(DropIn, ServesPython) {
  if (GetParam().launcher != Launcher::kOpenMpi) GTEST_SKIP() << "Debian's mpi4py uses Open MPI";
  EXPECT_TRUE(PassedOnEngine(Run({"/usr/bin/python3", "tests/mpi/collectives.py"}),
                             {"MPI_Iallreduce engine=1", "MPI_Alltoallv engine=1"}));
}

INSTANTIATE_TEST_SUITE_P(, DropIn,
                         testing::Values(Host{"openmpi", Launcher::kOpenMpi, 3},
                                         Host{"mpich", Launcher::kMpich, 2}),
                         testing::PrintToStringParamName());

TEST(Stub, BringsNoOtherLibraryIntoAProcess) {
  const Outcome outcome = RunCommand({.words = {kTutti, "exec", "cat", "/proc/self/maps"}});
  EXPECT_TRUE(Contains(outcome.out, "libtutti_preload.so")) << outcome;
  EXPECT_FALSE(Contains(outcome.out, "libstdc++") || Contains(outcome.out, "libmpi")) << outcome;
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace tutti::test
