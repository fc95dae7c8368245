// Runs mpi_scenes on each native MPI that is installed.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/launch.h"

namespace tutti::test {

class MpiScenes : public testing::TestWithParam<Launcher> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(Program())) GTEST_SKIP() << "this MPI is not installed";
  }

  static std::string Family() { return GetParam() == Launcher::kMpich ? "mpich" : "openmpi"; }
  static std::string Program() { return "tests/diagnostics/mpi_scenes_" + Family(); }

  static Command Job(std::vector<std::string> options, const std::string& scene,
                     std::vector<std::string> environment = {}, int ranks = 2) {
    options.insert(options.begin(), {kTutti, "exec"});
    options.insert(options.end(), {Program(), scene});
    return Under(GetParam(), ranks, {options, std::move(environment)});
  }

  static std::string Scratch(const std::string& name) {
    return testing::TempDir() + Family() + "-" + name;
  }
};

}  // namespace tutti::test
