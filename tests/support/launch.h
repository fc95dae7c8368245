// Turns a command into a job of several ranks on this host.
#pragma once

#include <cstdint>
#include <string>

#include "tests/support/process.h"

namespace tutti::test {

// The command, for a test that has //tools:tutti among its data.
inline constexpr char kTutti[] = "tools/tutti";

// The last two are conda-forge's, which `./dev test` installs. They run the others' programs.
enum class Launcher : uint8_t { kTutti, kOpenMpi, kMpich, kOpenMpi5, kMpich5 };

bool IsInstalled(Launcher launcher);
// Where one of conda-forge's is installed; otherwise empty.
std::string PrefixOf(Launcher launcher);

// The job may have more ranks than there are cores, and may run as root.
Command Under(Launcher launcher, int ranks, Command command);

}  // namespace tutti::test
