// What a whole job puts on the link between two hosts, as the kernel counts it.
#include <gtest/gtest.h>

#include <string>

#include "tests/support/launch.h"

namespace tutti::test {
namespace {

constexpr char kReport[] = "pretend-hosts: ";

class TwoHosts : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Rdma, TwoHosts, testing::Values("off", "on"));

// A broadcast must cross the link once, and an allreduce once each way.
TEST_P(TwoHosts, DataCrossesTheLinkOncePerHost) {
  if (!IsInstalled(Launcher::kOpenMpi)) GTEST_SKIP() << "Open MPI's launcher is not installed";
  if (RunCommand({.words = {"unshare", "--map-root-user", "--net", "true"}}).status != 0) {
    GTEST_SKIP() << "network namespaces are not allowed here";
  }
  const Outcome outcome = RunCommand({.words = {"tests/support/pretend-hosts", "openmpi", "2", "4",
                                                "tests/transport/net/link_bytes_rank"},
                                      .environment = {std::string("TUTTI_RDMA=") + GetParam()}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const size_t report = outcome.err.rfind(kReport);
  ASSERT_NE(report, std::string::npos) << outcome;
  const size_t bytes = std::stoull(outcome.err.substr(report + std::size(kReport) - 1));
  RecordProperty("link_bytes", std::to_string(bytes));
  EXPECT_GE(bytes, size_t{60} << 20);
  EXPECT_LE(bytes, 69'000'000);
}

}  // namespace
}  // namespace tutti::test
