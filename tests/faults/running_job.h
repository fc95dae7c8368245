// A job whose ranks each print "rank R is process PID", so that a test can signal them.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/launch.h"

namespace tutti::test {

// `scene_rank` with these arguments, on `ranks` ranks.
Command Scene(int ranks, std::vector<std::string> arguments,
              std::vector<std::string> environment = {});

class RunningJob : public Process {
 public:
  using Process::Process;

  // Waits for the rank to introduce itself. Throws if it never does.
  pid_t PidOf(int rank);
  void Signal(int rank, int signal);
};

size_t Count(const std::string& text, const std::string& part);

}  // namespace tutti::test
