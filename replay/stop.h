#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/error.h"

namespace tutti::core::replay {

// Ends the process. An error code or exception would let the program send what no log explains.
[[noreturn, gnu::cold]] inline void Stop(const std::string& message) {
  std::fflush(nullptr);
  Notify(message);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace tutti::core::replay
