#include <unistd.h>

#include <csignal>

#include "diagnostics/trace/trace_file.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

// Fails unless slices nest and time runs forwards. Prints "closed" or "open" for each kind.
constexpr char kReader[] = R"(
import collections, json, sys
trace = json.load(open(sys.argv[1]))
assert trace["otherData"]["format"] == 1
events = [event for event in trace["traceEvents"] if event["ph"] != "M"]
assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
stacks, lines = collections.defaultdict(list), set()
for event in events:
    stack = stacks[event["cat"], event["id2"]["local"]]
    if event["ph"] == "b":
        stack.append(event["name"])
    else:
        lines.add("closed " + "/".join(stack))
        assert stack.pop() == event["name"]
print(*lines, *("open " + stack[0] for stack in stacks.values() if stack), sep="\n")
)";

Outcome Read(const std::string& path) {
  return RunCommand({.words = {"python3", "-c", kReader, path}});
}

TEST(Trace, HoldsOperationsFragmentsAndLevels) {
  const std::string folder = testing::TempDir() + "made/for/it";
  const Command job = Scene(3, {"exchange"}, {"TUTTI_TRACE=" + folder, "TUTTI_NODE_MAP=0,0,1"});
  ASSERT_TRUE(Printed(RunCommand(job), 0, "is through", 3));
  const Outcome slices = Read(folder + "/rank-0.json");
  EXPECT_TRUE(Printed(slices, 0, "closed Allreduce\n"));
  EXPECT_TRUE(Printed(slices, 0, "closed fragment/network\n"));
  EXPECT_TRUE(Printed(slices, 0, "closed fragment/", 2));
  EXPECT_TRUE(Printed(slices, 0, "open ", 0));
}

TEST(Trace, TakesNamesThatAreNotUtf8) {
  const std::string folder = testing::TempDir() + "latin";
  ASSERT_TRUE(core::TraceFile::Create(folder, 0, "caf\xe9 \"caf\xc3\xa9\"\n").ok());
  const char* check = R"(
import json, sys
name = json.load(open(sys.argv[1], encoding="utf-8"))["traceEvents"][0]["args"]["name"]
print(name == 'rank 0 on caf\ufffd "caf\xe9"\n')
)";
  EXPECT_TRUE(Printed(RunCommand({{"python3", "-c", check, folder + "/rank-0.json"}}), 0, "True"));
}

TEST(Trace, ShowsWhereAKilledRankStood) {
  const std::string folder = testing::TempDir() + "killed";
  RunningJob job(Scene(2, {"late", "1"}, {"TUTTI_TRACE=" + folder}));
  job.PidOf(0);
  sleep(1);
  job.Signal(0, SIGKILL);
  EXPECT_TRUE(Printed(Read(folder + "/rank-0.json"), 0, "open Allreduce\n"));
}

TEST(Trace, StaysReadableWhenTheFileIsFull) {
  const std::string folder = testing::TempDir() + "full";
  Command job = Scene(1, {"exchange"}, {"TUTTI_TRACE=" + folder});
  job.words.insert(job.words.begin(), {"prlimit", "--fsize=512"});
  EXPECT_TRUE(Printed(RunCommand(job), 0, "rank-0.json ends early: File too large"));
  EXPECT_TRUE(Printed(Read(folder + "/rank-0.json"), 0, "closed Bcast", 0));
}

TEST(Trace, RefusesAFolderThatCannotBeWritten) {
  const Outcome outcome = RunCommand(Scene(2, {"exchange"}, {"TUTTI_TRACE=/dev/null/x"}));
  EXPECT_TRUE(Printed(outcome, 1, "TUTTI_TRACE: cannot write /dev/null/x/rank-0.json", 2));
}

}  // namespace
}  // namespace tutti::test
