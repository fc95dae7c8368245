// The soak: bazel run //tests/soak -- SECONDS [OPERATIONS [SEED]]
//
// For SECONDS it runs jobs of random shapes and settings, whose ranks make random collectives with
// random delays, while it stops them at random and, in every other job, kills one. Then it checks
// that memory and descriptors stay flat over OPERATIONS calls, ten to a communicator.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <random>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/coll/ml/content.h"
#include "tests/faults/running_job.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

constexpr char kRankProgram[] = "tests/soak/soak_rank";
constexpr size_t kMaxRanks = 6;
constexpr auto kJobTime = 1s;
constexpr size_t kCallsPerCommunicator = 10;

std::vector<std::string> RandomSettings(int ranks, Dice& dice) {
  std::vector<std::string> settings = {"UCX_NET_DEVICES=lo"};
  for (const char* setting :
       {"TUTTI_SINGLE_COPY=off", "TUTTI_PROGRESS_THREAD=off", "TUTTI_CHECK=on", "TUTTI_RDMA=on",
        "TUTTI_TOPOLOGY=package:2 numa:2 core:2 pu:1"}) {
    if (dice.OneIn(3)) settings.emplace_back(setting);
  }
  std::vector<size_t> hosts(ranks);
  for (size_t& host : hosts) host = dice.Below(3);
  if (dice.OneIn(2)) settings.push_back("TUTTI_NODE_MAP=" + absl::StrJoin(hosts, ","));
  return settings;
}

void StopAtRandom(RunningJob& job, int ranks, core::Duration time, Dice& dice) {
  for (const core::Instant end = core::Clock::now() + time; core::Clock::now() < end;) {
    const int rank = static_cast<int>(dice.Below(ranks));
    usleep(dice.Below(100'000));
    job.Signal(rank, SIGSTOP);
    usleep(dice.Below(dice.OneIn(8) ? 500'000 : 20'000));
    job.Signal(rank, SIGCONT);
  }
}

// Every other rank must end by itself, with an error that names the victim.
bool KillAndJudge(RunningJob& job, int ranks, int victim) {
  job.Signal(victim, SIGKILL);
  const Outcome outcome = job.Finish();
  return !outcome.timed_out &&
         std::cmp_equal(Count(outcome.out, absl::StrCat("fails: rank ", victim, " ")), ranks - 1);
}

bool RunRandomJob(Dice& dice, bool kills) {
  const int ranks = 2 + static_cast<int>(dice.Below(kMaxRanks - 1));
  const std::chrono::milliseconds time = kills ? 1h : kJobTime;
  const Command command = Under(
      Launcher::kTutti, ranks,
      {.words = {kRankProgram, "random", absl::StrCat(dice.Next()), absl::StrCat(time.count())},
       .environment = RandomSettings(ranks, dice),
       .limit = 60s});
  std::cout << absl::StrJoin(command.environment, " ") << " " << absl::StrJoin(command.words, " ")
            << std::endl;
  RunningJob job(command);
  for (int rank = 0; rank < ranks; ++rank) job.PidOf(rank);
  Dice timing(dice.Next());
  StopAtRandom(job, ranks, kJobTime, timing);
  const bool passed = kills ? KillAndJudge(job, ranks, static_cast<int>(dice.Below(ranks)))
                            : job.Finish().status == 0;
  if (!passed) std::cout << "FAILED: " << job.so_far();
  return passed;
}

bool RunFlatJob(size_t operations) {
  const Outcome outcome =
      RunCommand(Under(Launcher::kTutti, 3,
                       {.words = {kRankProgram, "flat", absl::StrCat(operations),
                                  absl::StrCat(operations / kCallsPerCommunicator)},
                        .limit = 30s + operations * 1ms}));
  std::cout << operations << " operations: " << outcome;
  return outcome.status == 0;
}

int Main(int argc, char** argv) {
  unsigned seconds = 0;
  size_t operations = 1'000'000;
  uint64_t seed = std::random_device()();
  if (argc < 2 || argc > 4 || !absl::SimpleAtoi(argv[1], &seconds) ||
      (argc > 2 && !absl::SimpleAtoi(argv[2], &operations)) ||
      (argc > 3 && !absl::SimpleAtoi(argv[3], &seed)) || operations < kCallsPerCommunicator) {
    std::cerr << "usage: soak SECONDS [OPERATIONS [SEED]], with at least 10 operations\n";
    return 2;
  }
  std::cout << "seed " << seed << std::endl;
  Dice dice(seed);
  int jobs = 0;
  int failed = 0;
  for (const core::Instant end = core::Clock::now() + seconds * 1s; core::Clock::now() < end;) {
    if (!RunRandomJob(dice, /*kills=*/++jobs % 2 == 0)) ++failed;
  }
  if (!RunFlatJob(operations)) ++failed;
  std::cout << failed << " of " << jobs + 1 << " jobs failed\n";
  return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) { return tutti::test::Main(argc, argv); }
