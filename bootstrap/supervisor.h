// The parent of a local job's ranks.
#pragma once

#include <csignal>

#include "bootstrap/local_job.h"

namespace tutti::core {

// Takes over a freshly forked process, and returns the status that it should exit with.
// Each byte on `lifeline` is a signal for the ranks, and its end is the job's.
int KeepJob(const LocalJob& job, int lifeline, const sigset_t& rank_mask);

}  // namespace tutti::core
