#include "tests/api/rank.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>

namespace tutti::test {
namespace {

Session* session = nullptr;

// The ranks have the same parent, which no other job has.
std::string PathOf(const std::string& event, int rank) {
  return testing::TempDir() + std::to_string(getppid()) + "-" + event + "-" + std::to_string(rank);
}

}  // namespace

Session& TheSession() { return *session; }

Ints Iota(size_t count, int first) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::string Thrown(const std::function<void()>& action, Error::Kind kind) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  return "nothing was thrown";
}

void RankTest::Signal(const std::string& event) const {
  std::fclose(std::fopen(PathOf(event, rank_).c_str(), "w"));
}

bool RankTest::AwaitSignal(const std::string& event, int from) const {
  constexpr int kMaxMilliseconds = 15000;
  for (int waited = 0; waited < kMaxMilliseconds; ++waited) {
    if (access(PathOf(event, from).c_str(), F_OK) == 0) return true;
    usleep(1000);
  }
  return false;
}

}  // namespace tutti::test

// With the argument "concurrent", the session allows threads, and the tests of those run too.
int main(int argc, char** argv) {
  testing::GTEST_FLAG(brief) = true;
  // The ranks would share these two files.
  testing::GTEST_FLAG(output) = "";
  unsetenv("TEST_PREMATURE_EXIT_FILE");
  testing::GTEST_FLAG(catch_exceptions) = false;  // The other ranks would wait for this one.
  testing::InitGoogleTest(&argc, argv);
  const bool concurrent = argc > 1 && std::string_view(argv[1]) == "concurrent";
  if (!concurrent) testing::GTEST_FLAG(filter) += "-Threaded.*";
  tutti::Session session(concurrent ? tutti::Threads::kConcurrent : tutti::Threads::kOneAtATime);
  tutti::test::session = &session;
  return RUN_ALL_TESTS();
}
