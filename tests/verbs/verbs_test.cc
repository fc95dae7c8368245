// Tutti on real verbs. This runs as root in tests/verbs/guest, and changes that machine.

#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

using Words = std::vector<std::string>;

constexpr char kScenes[] = "tests/verbs/scenes_openmpi";
constexpr char kExample[] = "examples/allreduce";
constexpr std::chrono::minutes kLimit(5);

// The job ended well, UCX printed nothing, and Tutti stayed on verbs unless `notice` says
// otherwise.
testing::AssertionResult Ran(Command job, const std::string& text, const std::string& notice = "") {
  job.limit = kLimit;
  const Outcome outcome = RunCommand(job);
  const std::string all = outcome.out + outcome.err;
  if (outcome.status == 0 && Count(all, text) != 0 && Count(all, " UCX  ") == 0 &&
      Count(all, "tutti: taking " + notice) == (notice.empty() ? 0 : 1) &&
      Count(all, "tutti: leaving") == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

Command Prefixed(const Words& prefix, Command job) {
  job.words.insert(job.words.begin(), prefix.begin(), prefix.end());
  return job;
}

// On the system's UCX, and on the one that comes with conda-forge's Open MPI 5.
class Verbs : public testing::TestWithParam<Launcher> {
 protected:
  void SetUp() override {
    ASSERT_TRUE(std::filesystem::exists("/sys/class/infiniband/rxe0")) << "use ./dev test-verbs";
    if (!IsInstalled(GetParam())) GTEST_SKIP() << "this MPI is not installed";
  }

  static int RanksIn(const std::string& hosts) { return static_cast<int>(Count(hosts, ",")) + 1; }

  static Command Api(const std::string& hosts, Words words, Words environment = {}) {
    environment.push_back("TUTTI_NODE_MAP=" + hosts);
    if (const std::string prefix = PrefixOf(GetParam()); !prefix.empty()) {
      words.insert(words.begin(), {"env", "LD_LIBRARY_PATH=" + prefix + "/lib"});
    }
    return Under(Launcher::kTutti, RanksIn(hosts), {words, environment});
  }

  static Command DropIn(const std::string& pml, const std::string& hosts, Words words) {
    words.insert(words.begin(), {kTutti, "exec"});
    return Under(
        GetParam(), RanksIn(hosts),
        {words,
         {"TUTTI_NODE_MAP=" + hosts, "TUTTI_STATS=on", "OMPI_MCA_pml=" + pml,
          "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "OMPI_MCA_osc=^ucx"}});
  }
};

TEST_P(Verbs, CarryEveryCallOfTheApi) {
  for (const char* rdma : {"TUTTI_RDMA=auto", "TUTTI_RDMA=on"}) {
    EXPECT_TRUE(
        Ran(Api("0,1,1", {"tests/api/api_rank"}, {rdma, "GTEST_FILTER=*Calls.*:Neighbors.On*"}),
            "PASSED"));
  }
}

TEST_P(Verbs, CarryTheRandomMpiProgram) {
  for (const char* pml : {"ob1", "ucx"}) {
    const Words words = {"tests/mpi/random/program_openmpi", "1", "200"};
    EXPECT_TRUE(Ran(DropIn(pml, "0,1,1", words), "network=ucx")) << pml;
  }
}

TEST_P(Verbs, LeaveTheProgramsPagesAloneAndPinLittle) {
  EXPECT_TRUE(
      Ran(DropIn("ob1", "0,1", {kScenes, "readonly", "fork", "warm", "pinned"}), "pinned passed"));
}

TEST_P(Verbs, ShareTheRegistrationCacheOfAnMpiOnUcx) {
  EXPECT_TRUE(Ran(DropIn("ucx", "0,1", {kScenes, "readonly", "warm"}), "warm passed"));
}

TEST_P(Verbs, OutlastAStoppedRank) {
  EXPECT_TRUE(Ran(DropIn("ob1", "0,1,2,3,4", {kScenes, "stop"}), "stop passed"));
}

TEST_P(Verbs, NameAKilledRank) {
  Command command = Api("0,1,2", {"tests/faults/scene_rank", "late", "1"});
  command.limit = kLimit;
  RunningJob job(command);
  job.Signal(1, SIGKILL);
  const Outcome outcome = job.Finish();
  EXPECT_TRUE(Printed(outcome, outcome.status, "fails: rank 1 (host ", 2));
}

TEST_P(Verbs, GiveWayWhereLittleMayBePinned) {
  const Words limit = {"prlimit", "--memlock=8388608", "setpriv", "--bounding-set", "-ipc_lock"};
  EXPECT_TRUE(Ran(Prefixed(limit, Api("0,1", {kExample})), "(ulimit -l)", "TCP"));
  EXPECT_TRUE(Ran(Prefixed(limit, DropIn("ob1", "0,1", {kScenes, "readonly"})), "readonly passed",
                  "the native MPI"));
}

TEST_P(Verbs, GiveWayWhereTheDeviceDropsEverything) {
  if (GetParam() != Launcher::kOpenMpi) GTEST_SKIP() << "a current UCX can use this address";
  const auto address = [](const char* verb) {
    return RunCommand({{"/usr/sbin/ip", "address", verb, "10.0.0.1/24", "dev", "link0"}}).status;
  };
  ASSERT_EQ(address("add"), 0);
  EXPECT_TRUE(Ran(Api("0,1", {kExample}), "cannot reach rank 1", "TCP"));
  EXPECT_TRUE(
      Ran(DropIn("ob1", "0,1", {kScenes, "readonly"}), "readonly passed", "the native MPI"));
  EXPECT_EQ(address("delete"), 0);
}

INSTANTIATE_TEST_SUITE_P(, Verbs, testing::Values(Launcher::kOpenMpi, Launcher::kOpenMpi5),
                         [](const auto& test) { return test.index == 0 ? "system" : "current"; });

TEST(Yama, AllowsASingleCopyBehindWrapperScripts) {
  ASSERT_TRUE(std::filesystem::exists("/sys/class/infiniband/rxe0")) << "use ./dev test-verbs";
  std::ofstream("/proc/sys/kernel/yama/ptrace_scope") << 1;
  const Command rank = {{"sh", "-c", "\"$@\"; exit", "sh", kTutti, "exec", kScenes, "cma"},
                        {"OMPI_MCA_osc=^ucx", "OMPI_MCA_btl_vader_single_copy_mechanism=none"}};
  EXPECT_TRUE(Ran(
      Prefixed({"setpriv", "--bounding-set", "-sys_ptrace"}, Under(Launcher::kOpenMpi, 2, rank)),
      "cma passed"));
  std::ofstream("/proc/sys/kernel/yama/ptrace_scope") << 0;
}

}  // namespace
}  // namespace tutti::test
