#pragma once

#include <glob.h>

#include <string>
#include <vector>

namespace tutti::core {

// `pattern` is a shell's, with braces.
inline std::vector<std::string> MatchingPaths(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

inline bool AnyPathMatches(const std::string& pattern) { return !MatchingPaths(pattern).empty(); }

}  // namespace tutti::core
