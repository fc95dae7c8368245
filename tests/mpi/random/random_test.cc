// Runs the random program on each MPI, in jobs of several shapes. SEED, SEEDS, STEPS and RANKS in
// the environment replace the defaults.

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/launch.h"

namespace tutti::test {
namespace {

struct Job {
  std::string name;
  Launcher launcher;
  std::string family;
  int ranks;
  int hosts = 1;
  std::vector<std::string> settings;
  // MPICH's progress hook may make no MPI call, so it would be left the calls between hosts.
  bool multiple = false;
};

void PrintTo(const Job& job, std::ostream* stream) { *stream << job.name; }

int Number(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoi(text);
}

// Host 0 has most ranks and the last host has one. With odd seeds, hosts are not runs of ranks.
std::string NodeMap(int ranks, int hosts, int seed) {
  std::string map = "TUTTI_NODE_MAP=";
  for (int rank = 0; rank < ranks; ++rank) {
    const int place = seed % 2 == 0 ? rank : rank % 2 == 0 ? rank / 2 : ranks - 1 - rank / 2;
    const int host =
        place == ranks - 1 ? hosts - 1 : (hosts - 1) * place * place / ((ranks - 1) * (ranks - 1));
    map += (rank == 0 ? "" : ",") + std::to_string(host);
  }
  return map;
}

std::string ForShell(const Command& command) {
  std::string line = "env";
  for (const std::string& setting : command.environment) line += " '" + setting + "'";
  for (const std::string& word : command.words) line += " " + word;
  return line;
}

class RandomProgram : public testing::TestWithParam<Job> {};

TEST_P(RandomProgram, GivesTheExpectedResults) {
  const Job& job = GetParam();
  const std::string program = "tests/mpi/random/program_" + job.family;
  if (!std::filesystem::exists(program) || !IsInstalled(job.launcher)) {
    GTEST_SKIP() << "this MPI is not installed";
  }
  // Each job has seeds of its own.
  const int first =
      Number("SEED", 1000 * std::accumulate(job.name.begin(), job.name.end(), 0) + job.ranks);
  const int ranks = Number("RANKS", job.ranks);
  for (int seed = first; seed < first + Number("SEEDS", 1); ++seed) {
    Command command = {
        {kTutti, "exec", program, std::to_string(seed), std::to_string(Number("STEPS", 300))},
        job.settings};
    if (job.multiple) command.words.emplace_back("multiple");
    if (job.hosts > 1) command.environment.push_back(NodeMap(ranks, job.hosts, seed));
    // The MPIs leak, from plug-ins that are gone before a suppression could name them.
    command.environment.insert(command.environment.end(), {"UCX_NET_DEVICES=lo", "TUTTI_STATS=1",
                                                           "ASAN_OPTIONS=detect_leaks=0"});
    command.limit = std::chrono::hours(1);  // The program ends a step that hangs.
    command = Under(job.launcher, ranks, command);
    const Outcome outcome = RunCommand(command);
    ASSERT_TRUE(outcome.status == 0 && outcome.out.find("passed\n") != std::string::npos &&
                outcome.err.find("tutti: MPI_Barrier engine=") != std::string::npos)
        << "To repeat it, in the folder that `bazel info bazel-bin` names:\n"
        << ForShell(command) << "\n"
        << outcome;
  }
}

// MPICH never yields its core, so its jobs are small.
std::vector<Job> Jobs() {
  using enum Launcher;
  const std::string caches = "TUTTI_TOPOLOGY=package:2 l3:2 core:3 pu:1";
  const std::string native = "TUTTI_NETWORK=mpi";
  std::vector<Job> jobs = {
      {"openmpi_pair", kOpenMpi, "openmpi", 2},
      {"openmpi_caches", kOpenMpi, "openmpi", 11, 1, {caches}},
      {"openmpi_hosts_ucx", kOpenMpi, "openmpi", 9, 3, {caches, "TUTTI_NETWORK=ucx"}},
      {"openmpi_hosts_native", kOpenMpi, "openmpi", 7, 4, {native}},
      {"mpich_host", kMpich, "mpich", 3},
  };
#ifndef __SANITIZE_ADDRESS__
  jobs.insert(jobs.end(),
              {{"openmpi5_staged", kOpenMpi5, "openmpi", 5, 1, {"TUTTI_SINGLE_COPY=off"}, true},
               {"openmpi5_hosts_rdma", kOpenMpi5, "openmpi", 8, 4, {"TUTTI_RDMA=on"}},
               {"mpich5_hosts_native", kMpich5, "mpich", 3, 2, {native}, true},
               {"abi_hosts_ucx", kMpich5, "abi", 3, 2, {"TUTTI_NETWORK=ucx"}}});
#endif
  return jobs;
}

INSTANTIATE_TEST_SUITE_P(, RandomProgram, testing::ValuesIn(Jobs()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tutti::test
