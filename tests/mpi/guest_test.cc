// Tutti as a guest in the process: what it leaves alone, and the tools that it works with.

#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

constexpr char kSmallProgram[] = "tests/mpi/small_program.cc";

Outcome RunAlone(const NativeMpi& mpi, const Words& words, Words environment = {}) {
  environment.emplace_back("ASAN_OPTIONS=detect_leaks=0");
  return RunCommand(Under(mpi.launcher, 2, {words, environment}));
}

TEST_P(DropIn, LeavesHandlersHooksAndNamesAsTheMpiAloneDoes) {
  const Words words = {Program(), "state:"};
  for (const std::string components : {"OMPI_MCA_osc=^ucx", "OMPI_MCA_osc"}) {
    const Outcome outcome = Run(words, {"TUTTI_NODE_MAP=0,1", components});
    EXPECT_TRUE(PassedOnEngine(outcome, {"MPI_Allreduce engine=1"}));
    EXPECT_EQ(outcome.out, RunAlone(GetParam(), words, {components}).out);
  }
}

TEST_P(DropIn, LoadsUcxOnlyForANetwork) {
  const Words words = {Program(), "ucx:"};
  const std::string components = "OMPI_MCA_osc=^ucx";
  EXPECT_EQ(Run(words, {components}).out, RunAlone(GetParam(), words, {components}).out);
  EXPECT_TRUE(Contains(Run(words, {components, "TUTTI_NODE_MAP=0,1"}).out, "UCX 1"));
}

TEST_P(DropIn, RefusesTheAliasesThatTheMpiAloneRefuses) {
  const Words words = {Program(), "aliases:"};
  for (const char* checks : {"OMPI_MCA_mpi_param_check=1", "OMPI_MCA_mpi_param_check=0"}) {
    const Outcome outcome = Run(words, {checks});
    EXPECT_TRUE(PassedOnEngine(outcome, {}));
    EXPECT_EQ(outcome.out, RunAlone(GetParam(), words, {checks}).out);
  }
}

TEST_P(DropIn, MapsOnlyWhatItUses) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer maps terabytes";
  for (const char* heap : {"TUTTI_SHARED_HEAP=off", "TUTTI_SHARED_HEAP=on"}) {
    EXPECT_TRUE(
        PassedOnEngine(Run({"prlimit", "--as=4000000000", Program(), "address-space:"}, {heap}),
                       {"MPI_Allreduce"}));
  }
}

TEST_P(DropIn, SaysWhenTheHeapCannotBeHad) {
  const Words words = OnRankOne("export TUTTI_SHARED_HEAP=on", Program() + " constructors");
  EXPECT_TRUE(PassedOnEngine(Run(words), {"rank 1 has no shared heap"}));
}

TEST_P(DropIn, BoundsAFlood) {
  for (const char* hosts : {"TUTTI_NODE_MAP=0,0", "TUTTI_NODE_MAP=0,1"}) {
    EXPECT_TRUE(PassedOnEngine(Run({Program(), "floods:"}, {hosts}), {"MPI_Alltoallv"})) << hosts;
  }
}

TEST_P(DropIn, ReportsALackOfMemoryToTheErrorHandler) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer ends such a process";
  for (const char* name : {"no-scratch:", "no-memory:"}) {
    const Outcome outcome = Run({Program(), name});
    EXPECT_TRUE(Passed(outcome)) << name;
    EXPECT_TRUE(Contains(outcome.err, "rank 1 ran out of memory")) << outcome;
  }
}

TEST_P(DropIn, WorksUnderAProfiler) {
  if (kSanitized) GTEST_SKIP() << "these programs have no sanitizer's runtime";
  const std::string source = "tests/mpi/profiler.cc";
  const std::string tool = BuildCpp("libprofiler.so", {"-shared", "-fPIC", source});
  const std::string plain = BuildCpp("plain", {"-no-pie", "-fno-pie", kSmallProgram});
  for (const Words& words :
       std::vector<Words>{{BuildCpp("built_in", {kSmallProgram, source})},
                          {BuildCpp("linked", {kSmallProgram, tool})},
                          {"sh", "-c", "LD_PRELOAD=" + tool + ":$LD_PRELOAD exec " + plain},
                          {"sh", "-c", "LD_PRELOAD=$LD_PRELOAD:" + tool + " exec " + plain}}) {
    const Outcome outcome = Run(words);
    EXPECT_TRUE(PassedOnEngine(outcome, {"MPI_Bcast engine=8", "MPI_Iallreduce engine=1"}));
    EXPECT_TRUE(Contains(outcome.out, "init 1 bcast 8 iallreduce 1 recv 1 wait 1")) << outcome;
  }
}

TEST_P(DropIn, ServesAFortranLibraryThatIsOpenedLate) {
  if (IsStandardAbi()) GTEST_SKIP() << "MPICH has it for C alone";
  if (kSanitized) GTEST_SKIP() << "this program has no sanitizer's runtime";
  const std::string library =
      BuildFortran("liblate.so", {"-shared", "-fPIC", "tests/mpi/late_library.F90"});
  EXPECT_TRUE(PassedOnEngine(Run({BuildCpp("opener", {kSmallProgram}), library}),
                             {"MPI_Iallreduce engine=1"}));
}

TEST_P(DropIn, RunsAProgramWithAddressSanitizer) {
  if (GetParam().launcher == Launcher::kMpich5) GTEST_SKIP() << "it reads past a buffer of its own";
  const std::string program =
      BuildCpp("sanitized", {"-fsanitize=address,undefined", kSmallProgram});
  for (const char* heap : {"TUTTI_SHARED_HEAP=off", "TUTTI_SHARED_HEAP=on"}) {
    EXPECT_TRUE(PassedOnEngine(Run({"env", "ASAN_OPTIONS=detect_leaks=0", program}, {heap}),
                               {"MPI_Bcast engine=8"}));
  }
}

TEST_P(DropIn, GivesValgrindDefinedResults) {
  if (kSanitized || !PrefixOf(GetParam().launcher).empty())
    GTEST_SKIP() << "it is slow, and the same";
  Command job =
      Job({"valgrind", "-q", "--read-inline-info=no", BuildCpp("checked", {kSmallProgram})});
  job.limit = std::chrono::seconds(200);
  const Outcome outcome = RunCommand(job);
  EXPECT_TRUE(PassedOnEngine(outcome, {"MPI_Bcast engine=8"}));
  EXPECT_FALSE(Contains(outcome.err, "depends on uninitialised")) << outcome;
}

TEST(PreloadedLibrary, BringsNoOtherLibraryAndNoMpiNameIntoAProcess) {
  if (kSanitized) GTEST_SKIP() << "the linker adds the sanitizer's runtime to every library";
  const Outcome outcome = RunCommand({.words = {kTutti, "exec", "cat", "/proc/self/maps"}});
  EXPECT_TRUE(Contains(outcome.out, "libtutti_preload.so")) << outcome;
  EXPECT_FALSE(Contains(outcome.out, "libstdc++") || Contains(outcome.out, "libmpi")) << outcome;
  EXPECT_EQ(outcome.err, "");
  const Outcome names = RunCommand({.words = {"nm", "-D", "mpi/libtutti_preload.so"}});
  EXPECT_TRUE(names.status == 0 && !Contains(names.out, "MPI_")) << names;
}

}  // namespace
}  // namespace tutti::test
