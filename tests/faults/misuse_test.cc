// Sizes that do not match, and the stated limits.
#include <filesystem>
#include <fstream>

#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

TEST(MismatchedSizes, NeverWriteOutsideTheBuffer) {
  for (const char* setting :
       {"TUTTI_SINGLE_COPY=on", "TUTTI_SINGLE_COPY=off", "TUTTI_NODE_MAP=0,1,1"}) {
    const Outcome outcome = RunCommand(Scene(3, {"overruns"}, {setting}));
    EXPECT_TRUE(Printed(outcome, 0, "has its guards intact", 3)) << setting;
    // Whichever of the calls shows it first fails them all.
    EXPECT_NE(Count(outcome.out, "sent 12 bytes where 4 were expected") +
                  Count(outcome.out, "sent 4 bytes where 12 were expected"),
              0)
        << outcome;
  }
}

TEST(Limits, OnNestingAndRequests) {
  const Outcome outcome = RunCommand(Scene(1, {"limits"}));
  EXPECT_TRUE(Printed(outcome, 0, "nests 4096: "));
  EXPECT_TRUE(Printed(outcome, 0, "datatypes may be nested at most 4096 deep"));
  EXPECT_TRUE(Printed(outcome, 0, "holds 1048576: receive: 1048576 requests are outstanding"));
  EXPECT_TRUE(Printed(outcome, 0, "goes on"));
}

TEST(Limits, OnInputFiles) {
  const std::string path = testing::TempDir() + "huge.xml";
  std::ofstream(path) << "<";
  std::filesystem::resize_file(path, size_t{1} << 34);
  const Outcome outcome = RunCommand(Scene(2, {"exchange"}, {"TUTTI_TOPOLOGY=" + path}));
  std::filesystem::remove(path);
  EXPECT_TRUE(Printed(outcome, 1, "huge.xml is larger than the limit of 16 MiB", 2));
}

}  // namespace
}  // namespace tutti::test
