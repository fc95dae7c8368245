// Runs a command with a time limit and collects what it prints.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <iosfwd>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file_descriptor.h"

namespace tutti::test {

struct Command {
  std::vector<std::string> words;
  std::vector<std::string> environment;  // NAME=VALUE, on top of the test's own. NAME unsets.
  std::string input;
  std::chrono::milliseconds limit = std::chrono::seconds(30);
};

struct Outcome {
  int status = -1;  // As a shell gives it: 128 plus the signal for a process that was killed.
  // The command, or a descendant that holds its output, was still there at the limit.
  bool timed_out = false;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A running command, in a process group of its own, which ends with this object.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  const Outcome& so_far() const { return outcome_; }

  // Waits for `text` on stdout or stderr. False if the output or the time ends first.
  bool AwaitOutput(const std::string& text);
  Outcome Finish();

 private:
  bool ReadMore();
  bool AwaitExit() const;
  void Stop();

  pid_t pid_ = -1;
  core::Instant deadline_;
  core::FileDescriptor out_;
  core::FileDescriptor err_;
  Outcome outcome_;
};

inline Outcome RunCommand(const Command& command) { return Process(command).Finish(); }

}  // namespace tutti::test
