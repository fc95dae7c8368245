#include "base/lifeline.h"

#include <sys/wait.h>

#include <csignal>

#include "gtest/gtest.h"

namespace tutti::core {
namespace {

bool SnapsWithin(Lifeline& lifeline, int milliseconds) {
  for (; milliseconds > 0; --milliseconds, usleep(1000)) {
    if (lifeline.HasSnapped()) return true;
  }
  return false;
}

TEST(Lifeline, HoldsWhileAProcessIsStoppedAndSnapsWhenItDies) {
  Lifeline watched;
  const pid_t child = fork();
  if (child == 0) _exit(raise(SIGSTOP));
  watched.Cut();  // The child holds it now.
  Lifeline watcher;
  watcher.Watch(watched.host(), watched.port(), /*timeout_seconds=*/1);
  EXPECT_FALSE(SnapsWithin(watcher, 2500));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_TRUE(SnapsWithin(watcher, 5000));
  EXPECT_FALSE(watcher.HasSnapped());
}

TEST(Lifeline, TellsADeathBeforeItsFirstLookFromAPeerOutOfReach) {
  Lifeline watched;
  Lifeline early;
  Lifeline late;
  early.Watch(watched.host(), watched.port(), 60);
  usleep(100'000);
  watched.Cut();
  late.Watch(watched.host(), watched.port(), 60);
  EXPECT_TRUE(SnapsWithin(early, 5000));
  EXPECT_FALSE(SnapsWithin(late, 100));
}

}  // namespace
}  // namespace tutti::core
