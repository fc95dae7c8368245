// Whole programs, from outside: how they start and end, and what the library exports.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <sstream>
#include <string>

#include "gtest/gtest.h"
#include "tests/support/launch.h"

namespace tutti::test {
namespace {

constexpr char kExample[] = "examples/allreduce";
constexpr char kJacobi[] = "examples/jacobi";
constexpr char kEndings[] = "tests/api/endings";

Outcome RunJob(int ranks, const Command& command) {
  return RunCommand(Under(Launcher::kTutti, ranks, command));
}

#define EXPECT_HOLDS(output, text) EXPECT_PRED_FORMAT2(testing::IsSubstring, text, output)

TEST(Example, RunsAloneAndOnAnyNumberOfRanks) {
  EXPECT_EQ(RunCommand({.words = {kExample}}).out, "1 + ... + 1 = 1\n");
  const Outcome outcome = RunJob(5, {.words = {kExample}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out + outcome.err, "1 + ... + 5 = 15\n");
}

// The example's problem, solved in one piece.
std::string SolveJacobi() {
  constexpr int kCells = 48;
  std::array<std::array<double, kCells + 2>, kCells + 2> plate = {};
  plate[0].fill(100);
  int sweeps = 0;
  for (double change = 1; change > 0.01; ++sweeps) {
    const auto old = plate;
    change = 0;
    for (int y = 1; y <= kCells; ++y) {
      for (int x = 1; x <= kCells; ++x) {
        plate[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
        change = std::max(change, std::abs(plate[y][x] - old[y][x]));
      }
    }
  }
  double sum = 0;
  for (int y = 1; y <= kCells; ++y) {
    for (int x = 1; x <= kCells; ++x) sum += plate[y][x];
  }
  std::array<char, 80> line;
  std::snprintf(line.data(), line.size(), "mean temperature %.6f after %d sweeps\n",
                sum / (kCells * kCells), sweeps);
  return line.data();
}

TEST(Jacobi, GivesWhatOneProcessComputesOnAnyGrid) {
  const std::string expected = SolveJacobi();
  for (const int ranks : {1, 2, 5}) {
    const Outcome outcome = RunJob(ranks, {.words = {kJacobi}});
    EXPECT_EQ(outcome.out + outcome.err, expected) << ranks << " ranks";
  }
  const Outcome outcome =
      RunJob(6, {.words = {kJacobi}, .environment = {"TUTTI_NODE_MAP=0,0,0,0,1,1"}});
  EXPECT_EQ(outcome.out + outcome.err, expected);
}

// Rank 0 prints what all have computed, so alone it needs every halo from its log.
TEST(Jacobi, IsReplayedWholeAndOnOneRankAlone) {
  const std::string expected = SolveJacobi();
  const std::string log = testing::TempDir() + "jacobi";
  const Outcome recorded = RunJob(
      4, {.words = {kJacobi}, .environment = {"TUTTI_RECORD=" + log, "TUTTI_RECORD_PAYLOADS=on"}});
  EXPECT_EQ(recorded.out + recorded.err, expected);
  const Outcome whole = RunJob(4, {.words = {kJacobi}, .environment = {"TUTTI_REPLAY=" + log}});
  EXPECT_EQ(whole.out + whole.err, expected);
  const Outcome alone = RunCommand(
      {.words = {kJacobi}, .environment = {"TUTTI_REPLAY=" + log, "TUTTI_REPLAY_RANK=0"}});
  EXPECT_EQ(alone.out + alone.err, expected);
}

TEST(Recovery, TheExampleLosesARankAndGetsTheWholeSum) {
  constexpr long kLast = 1'000'000;
  const std::string sum = std::to_string(kLast * (kLast + 1) * (2 * kLast + 1) / 6);
  for (const char* hosts : {"TUTTI_NODE_MAP=", "TUTTI_NODE_MAP=0,1,1,2"}) {
    const Outcome outcome =
        RunCommand({.words = {"tools/tutti", "run", "--keep-going", "-n", "4", "examples/recovery"},
                    .environment = {hosts}});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "3 of 4 ranks finished, with the sum " + sum + "\n") << outcome;
  }
}

TEST(Settings, ABadOneNamesWhatIsAllowed) {
  const Outcome outcome =
      RunJob(2, {.words = {"env", "TUTTI_SINGLE_COPY=maybe", kEndings, "plain"}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_HOLDS(outcome.err, "TUTTI_SINGLE_COPY=maybe is not valid; give on or off");
}

TEST(Settings, RanksThatDisagreeAreRefused) {
  const Outcome outcome =
      RunJob(2, {.words = {"sh", "-c", "TUTTI_REPRODUCIBLE=$PMI_RANK exec $0 plain", kEndings}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_HOLDS(outcome.err, "TUTTI_REPRODUCIBLE");
  EXPECT_HOLDS(outcome.err, "rank 1");
}

TEST(Settings, AnUnknownOneGetsOneWarning) {
  const Outcome outcome = RunJob(3, {.words = {"env", "TUTTI_SPEED=11", kEndings, "plain"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err,
            "tutti: warning: TUTTI_SPEED is no setting and is ignored; see `tutti config`\n");
}

TEST(Session, AnExceptionOnOneRankFailsTheOthers) {
  for (const char* hosts : {"TUTTI_NODE_MAP=0,0,0", "TUTTI_NODE_MAP=0,1,0"}) {
    const Outcome outcome = RunJob(3, {.words = {kEndings, "throw"}, .environment = {hosts}});
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_HOLDS(outcome.err, "rank 1");
  }
}

TEST(Session, AnExceptionPastAStuckCollectiveFailsTheJob) {
  const Outcome outcome = RunJob(2, {.words = {kEndings, "unwind"}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_HOLDS(outcome.err, "on rank 1, an exception unwound past an active collective");
}

TEST(Session, HandlesAndMemoryMayOutliveIt) {
  const Outcome outcome = RunJob(2, {.words = {kEndings, "outlive"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out + outcome.err, "2\n2\n");
}

TEST(Library, ExportsOnlyThePublicSymbols) {
  const Outcome outcome = RunCommand({.words = {"nm", "-DC", "--defined-only", "api/libtutti.so"}});
  EXPECT_HOLDS(outcome.out, "tutti::Communicator::Run(tutti::Call&&)");
  EXPECT_HOLDS(outcome.out, " T tutti_run");
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    const bool is_c = line.find(" T tutti_") != std::string::npos;
    if (line.find(" A ") == std::string::npos && !is_c) EXPECT_HOLDS(line, "tutti::");
    EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "core::", line);
  }
}

}  // namespace
}  // namespace tutti::test
