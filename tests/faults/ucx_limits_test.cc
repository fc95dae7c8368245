// What UCX takes from the process, and what happens if that is not there.
#include <csignal>

#include "base/read_file.h"
#include "tests/faults/expect.h"

namespace tutti::test {
namespace {

TEST(Ucx, MakesNoSystemVSegment) {
  for (const char* transports : {"UCX_TLS", "UCX_TLS=self,sm,tcp", "UCX_TLS=^ud"}) {
    RunningJob job(Scene(2, {"late", "1"}, {"TUTTI_NODE_MAP=0,1", transports}));
    const std::string maps =
        core::ReadSmallFile("/proc/" + std::to_string(job.PidOf(1)) + "/maps").value();
    EXPECT_NE(Count(maps, "libucp"), 0U);
    EXPECT_EQ(Count(maps, "SYSV"), 0U) << transports;
    job.Signal(1, SIGUSR1);
    EXPECT_TRUE(Printed(job.Finish(), 0, "has the sum 2", 2));
  }
}

TEST(Ucx, IsNotStartedWithoutRoom) {
  for (const auto& [limit, cause] : {std::pair{"--nofile=20", "(ulimit -n)"},
                                     {"--nofile=26", "(ulimit -n)"},
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
                                     {"--as=100000000", "(ulimit -v)"}
#endif
       }) {
    Command job = Scene(2, {"exchange"}, {"TUTTI_NODE_MAP=0,1"});
    job.words.insert(job.words.end() - 2, {"prlimit", limit});
    EXPECT_TRUE(Printed(RunCommand(job), 1, cause, 2)) << limit;
  }
}

}  // namespace
}  // namespace tutti::test
