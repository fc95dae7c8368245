#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

TEST(Check, NamesTheArgumentTheValuesAndTheRanksOnEveryRank) {
  const Outcome outcome =
      RunCommand(Scene(4, {"mismatches"}, {"TUTTI_CHECK=on", "TUTTI_NODE_MAP=0,1,0,1"}));
  for (const char* line : {
           "mismatch: Bcast #1 on world: root: rank 3 passed 1, ranks 0-2 passed 0\n",
           " #2 on world: call: rank 3 passed Barrier, ranks 0-2 passed Bcast\n",
           " #3 on world: operation: rank 3 passed max, ranks 0-2 passed sum\n",
           " #4 on world: type signature: rank 3 passed 3 int32, ranks 0-2 passed 4 int32\n",
           " #5 on world: type signature: rank 3 passed 4 float, ranks 0-2 passed 4 int32\n",
           " #6 on world: type signature: rank 3 passed 1 int32 to send, rank 0 passed 2 int32 ",
           " #7 on world: type signature: rank 0 passed 2 int32 to send, rank 3 passed 1 int32 ",
           " #8 on world: type signature: rank 0 passed 2 int32 to send, rank 3 passed 1 int32 ",
           " #9 on world: type signature: rank 3 passed 1 int32 to send, rank 0 passed 2 int32 ",
           " #10 on world: type signature: rank 3 passed 1 int32 to send, rank 0 passed 2 int32 ",
           "passes regrouped\n",
           "passes packed\n",
       }) {
    EXPECT_TRUE(Printed(outcome, 0, line, 4));
  }
  EXPECT_TRUE(Printed(outcome, 0, "passes ", 4 * 7));
}

}  // namespace
}  // namespace tutti::test
