// Starts the ranks of a job on this host and sees them to their end.
#pragma once

#include <string>
#include <vector>

namespace tutti::core {

inline constexpr int kMaxLocalRanks = 16384;

struct LocalJob {
  int ranks = 1;
  std::vector<std::string> command;  // The program and its arguments.
  bool keep_going = false;           // A rank that a signal ends is no failure, unless all are.
};

// Returns 0 if every rank did, and otherwise the exit status of the first rank that failed, which
// it names on stderr. The others then have a few seconds to end by themselves.
//
// Rank r is bound to the r-th core that the caller may use, unless the ranks outnumber those.
// The ranks inherit the environment, stdout and stderr, and rank 0 also stdin. Signals sent to the
// calling thread go on to them. Neither they nor their descendants outlive the job or the caller.
int RunLocalJob(const LocalJob& job);

}  // namespace tutti::core
