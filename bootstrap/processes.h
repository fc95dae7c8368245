// Starting and ending processes, with a shell's conventions for exit statuses.
#pragma once

#include <string>
#include <vector>

namespace tutti::core {

inline constexpr int kExitCannotRun = 126;
inline constexpr int kExitNotFound = 127;

// Replaces this process, searching PATH. If that fails, says why and returns the status to exit
// with.
int Exec(std::vector<std::string> command);

// From waitpid's status: the process's own, or 128 plus the signal that killed it.
int ExitStatusOf(int wait_status);

// "exited with status 3", "was killed by signal 9 (Killed)".
std::string DescribeEnd(int wait_status);

// Kills and reaps every child. In a subreaper that takes all descendants, generation by generation.
void KillDescendants();

}  // namespace tutti::core
