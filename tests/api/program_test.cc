// Whole programs, from outside: how they start and end, and what the library exports.
#include <sstream>
#include <string>

#include "gtest/gtest.h"
#include "tests/support/launch.h"

namespace tutti::test {
namespace {

constexpr char kExample[] = "examples/allreduce";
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
