#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

TEST_P(DropIn, AcceptsWhatProgramsReallyDo) {
  const Words words = {Program(), "lenient:room", "lenient:struct", "lenient:left-out",
                       "lenient:ahead"};
  const Words lines = {"MPI_Bcast engine="};
  EXPECT_TRUE(Passed(Run(words), lines));
  if (GetParam().launcher != Launcher::kOpenMpi) return;  // The others crawl when crowded.
  EXPECT_TRUE(PassedOnEngine(Run(words, {}, 4), lines));
  EXPECT_TRUE(PassedOnEngine(Run(words, {"TUTTI_NODE_MAP=0,0,1,1,2"}, 5), lines));
  EXPECT_TRUE(Passed(Run({Program(), "lenient:left-out"}, {"TUTTI_PROFILE=on"}, 3), lines));
  EXPECT_TRUE(
      PassedOnEngine(Run({Program(), "lenient:burst"}, {}, 3), {"MPI_Iallreduce engine=64"}));
}

}  // namespace
}  // namespace tutti::test
