// Where Tutti cannot serve safely, all ranks leave the job to the native MPI, and one says why.

#include <filesystem>

#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

testing::AssertionResult SteppedAside(const Outcome& outcome, const std::string& cause) {
  if (Contains(outcome.err, "engine=") || !Contains(outcome.err, cause)) {
    return testing::AssertionFailure() << outcome;
  }
  return Passed(outcome, {"leaving this job to the host MPI: "});
}

Outcome RunWithDevice(const std::string& device, Command job) {
  job.words.insert(job.words.begin(), {"tests/mpi/with-device", device});
  return RunCommand(job);
}

TEST_P(DropIn, StepsAsideWhenOneRankCannotStartItsThread) {
  const std::string refusal = BuildLibrary("librefusal.so", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <signal.h>
      int pthread_create(pthread_t* t, const pthread_attr_t* a, void* (*run)(void*), void* state) {
        if (dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD)) {
          Dl_info caller;
          dladdr(run, &caller);
          if (__builtin_strstr(caller.dli_fname, "libstdc++")) return 11;
        }
        return ((typeof(&pthread_create))dlsym(RTLD_NEXT, "pthread_create"))(t, a, run, state);
      })");
  const Words words = OnRankOne("LD_PRELOAD=$LD_PRELOAD:" + refusal, Program() + " constructors");
  EXPECT_TRUE(SteppedAside(Run(words), "rank 1: cannot start the progress thread"));
}

TEST_P(DropIn, TakesTheNativeNetworkOrStepsAsideWhenUcxCannotServe) {
  if (!IsOpenMpi()) GTEST_SKIP() << "MPICH obeys the same variables";
  for (const auto& [variable, cause] :
       {std::pair{"UCX_TLS=none", "rank 1: UCX cannot start"},
        {"UCX_TCP_RX_SEG_SIZE=16k", "differ in UCX_TCP_RX_SEG_SIZE"}}) {
    const Words words = OnRankOne(std::string("export ") + variable, Program() + " constructors");
    Words environment = {"TUTTI_NODE_MAP=0,1", "OMPI_MCA_osc=^ucx"};
    EXPECT_TRUE(PassedOnEngine(Run(words, environment), {"network=mpi\n"}));
    environment.emplace_back("TUTTI_NETWORK=ucx");
    EXPECT_TRUE(SteppedAside(Run(words, environment), cause));
  }
}

TEST_P(DropIn, StepsAsideWhenOneRankLacksItsAdapter) {
  const std::string preloaded = testing::TempDir() + "/libtutti_preload.so";
  std::filesystem::copy("mpi/libtutti_preload.so", preloaded,
                        std::filesystem::copy_options::skip_existing);
  EXPECT_TRUE(SteppedAside(Run(OnRankOne("LD_PRELOAD=" + preloaded, Program() + " constructors")),
                           "on rank 1, "));
}

TEST_P(DropIn, RunsOnAnOlderHwloc) {
  const std::string older = BuildLibrary("libolder.so", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      unsigned hwloc_get_api_version(void) { return 0x20400; }
      int hwloc_topology_set_flags(void* topology, unsigned long flags) {
        Dl_info caller;
        dladdr(__builtin_return_address(0), &caller);
        if (flags > 15 && __builtin_strstr(caller.dli_fname, "libtutti")) return -1;
        void* real = dlsym(dlopen("libhwloc.so.15", RTLD_LAZY), "hwloc_topology_set_flags");
        return ((int (*)(void*, unsigned long))real)(topology, flags);
      })");
  EXPECT_TRUE(
      PassedOnEngine(Run(OnRankOne("LD_PRELOAD=$LD_PRELOAD:" + older, Program() + " constructors")),
                     {"MPI_Allgather"}));
}

TEST_P(DropIn, StepsAsideWhereTheMpiCouldBeGivenGpuBuffers) {
  const auto job = [](const std::string& answer, const std::string& allowed) {
    const std::string query =
        BuildLibrary("libquery" + answer + ".so",
                     "int MPIX_Query_cuda_support(void) { return " + answer + "; }");
    return Job(
        {"sh", "-c", "LD_PRELOAD=$LD_PRELOAD:" + query + " exec " + Program() + " constructors"},
        {"TUTTI_ALLOW_GPU=" + allowed});
  };
  EXPECT_TRUE(SteppedAside(RunWithDevice("nvidiactl", job("1", "off")), "CUDA buffers"));
  EXPECT_TRUE(PassedOnEngine(RunWithDevice("nvidiactl", job("1", "on")), {"MPI_Allgather"}));
  EXPECT_TRUE(PassedOnEngine(RunWithDevice("nvidiactl", job("0", "off")), {"MPI_Allgather"}));
}

TEST_P(DropIn, StepsAsideWhereALayerBelowTheMpiHasLoadedAGpuDriver) {
  const std::string driver =
      BuildLibrary("libcuda.so.1", "int MPIX_Query_cuda_support(void) { return 0; }");
  const Command job =
      Job({"sh", "-c", "LD_PRELOAD=$LD_PRELOAD:" + driver + " exec " + Program() + " constructors"},
          {"UCX_MODULES=^cuda"});
  EXPECT_TRUE(SteppedAside(RunWithDevice("nvidiactl", job), "CUDA buffers"));
}

TEST_P(DropIn, ServesOrStepsAsideUnderTightLimits) {
  if (GetParam().launcher != Launcher::kOpenMpi || kSanitized) GTEST_SKIP() << "these need more";
  const auto run = [](const std::string& limit) {
    return Run({"prlimit", limit, Program(), "constructors"},
               {"TUTTI_NODE_MAP=0,1", "OMPI_MCA_osc=^ucx", "MALLOC_ARENA_MAX=1"});
  };
  EXPECT_TRUE(SteppedAside(run("--nofile=24"), "(ulimit -n)"));
  EXPECT_TRUE(PassedOnEngine(run("--nofile=36"), {"network=mpi\n", "taking the native MPI"}));
  EXPECT_TRUE(PassedOnEngine(run("--nofile=64"), {"network=ucx\n"}));
  EXPECT_TRUE(SteppedAside(run("--as=200000000"), "(ulimit -v)"));
  EXPECT_TRUE(PassedOnEngine(run("--as=400000000"), {"network=ucx\n"}));
}

TEST_P(DropIn, TakesTheNativeNetworkOnAFabricThatUcxDoesNotDrive) {
  const Command job = Job({Program(), "constructors"}, {"TUTTI_NODE_MAP=0,1"});
  EXPECT_TRUE(Passed(RunCommand(job), {"network=ucx\n"}));
  EXPECT_TRUE(
      Passed(RunWithDevice("cxi0", job), {"network=mpi\n", "MPI_Allgather engine=13 host=0\n"}));
}

}  // namespace
}  // namespace tutti::test
