// The two ways to look at a rank from outside.
#pragma once

#include <string>
#include <vector>

#include "tests/faults/running_job.h"

namespace tutti::test {

inline Outcome StatusOf(pid_t pid) {
  return RunCommand({.words = {kTutti, "status", std::to_string(pid)}});
}

inline Outcome RunGdb(const std::vector<std::string>& arguments) {
  Command gdb{.words = {"gdb", "-nx", "-batch", "--readnever", "-iex", "set auto-solib-add off",
                        "-x", "tools/gdb/tutti.py", "-ex", "tutti-status"},
              .environment = {"DEBUGINFOD_URLS"}};
  gdb.words.insert(gdb.words.end(), arguments.begin(), arguments.end());
  return RunCommand(gdb);
}

inline bool GdbWorks(const Outcome& attempt) {
  if (attempt.status == 0) return true;
  return Count(attempt.err, "ptrace: ") == 0 &&
         RunCommand({.words = {"gdb", "-nx", "-batch", "-ex", "python pass"}}).status == 0;
}

}  // namespace tutti::test
