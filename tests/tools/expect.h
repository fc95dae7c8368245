#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/support/process.h"

namespace tutti::test {

inline bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// Ranks print in any order.
inline std::vector<std::string> SortedLines(const std::string& text) {
  std::vector<std::string> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  std::ranges::sort(lines);
  return lines;
}

// The command ended in time with this status, and had `message` on stderr.
inline testing::AssertionResult Ended(const Outcome& outcome, int status,
                                      const std::string& message = "") {
  if (!outcome.timed_out && outcome.status == status && Contains(outcome.err, message)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

}  // namespace tutti::test
