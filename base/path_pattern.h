#pragma once

#include <glob.h>

namespace tutti::core {

// `pattern` is as in a shell, with braces.
inline bool AnyPathMatches(const char* pattern) {
  glob_t found{};
  const bool any = glob(pattern, GLOB_BRACE | GLOB_NOSORT, nullptr, &found) == 0;
  globfree(&found);
  return any;
}

}  // namespace tutti::core
