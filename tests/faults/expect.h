#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/faults/running_job.h"

namespace tutti::test {

// The command ended in time with this status, and printed `text` so many times.
inline testing::AssertionResult Printed(const Outcome& outcome, int status, const std::string& text,
                                        size_t times = 1) {
  if (!outcome.timed_out && outcome.status == status &&
      Count(outcome.out + outcome.err, text) == times) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "expected " << times << " of \"" << text << "\"; " << outcome;
}

// Many systems forbid an ordinary user to make namespaces.
inline bool CanUnshare() {
  return RunCommand({.words = {"unshare", "-Urmnpf", "--mount-proc", "true"}}).status == 0;
}

}  // namespace tutti::test
