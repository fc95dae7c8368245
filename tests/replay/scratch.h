#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

namespace tutti::test {

inline std::string NewFolder() {
  std::string name = testing::TempDir() + "/replay-XXXXXX";
  EXPECT_NE(mkdtemp(name.data()), nullptr);
  return name;
}

inline std::string ContentOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace tutti::test
