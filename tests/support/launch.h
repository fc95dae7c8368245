// Turns a command into a job of several ranks on this host.
#pragma once

#include <cstdint>

#include "tests/support/process.h"

namespace tutti::test {

// The command, for a test that has //tools:tutti among its data.
inline constexpr char kTutti[] = "tools/tutti";

enum class Launcher : uint8_t { kTutti, kOpenMpi, kMpich };

bool IsInstalled(Launcher launcher);

// The job may have more ranks than there are cores, and may run as root.
Command Under(Launcher launcher, int ranks, Command command);

}  // namespace tutti::test
