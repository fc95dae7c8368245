#pragma once

#include "base/settings.h"
#include "transport/out_of_band.h"

namespace tutti::core::mpi {

// Collective. Unless the settings ask for a recording or a replay, none of the three does anything.
absl::Status OpenReplay(const Settings& settings, OutOfBand& out_of_band);

// Comes after all else has been put in the table of targets.
void InterposeReplay();
// From now on calls may overlap, which stops the process.
void WatchThreadsInReplay();

// Ends the log, and puts back what was in the table.
void StopReplay();

}  // namespace tutti::core::mpi
